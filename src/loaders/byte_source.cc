#include "loaders/byte_source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/error.h"
#include "core/job.h"

namespace infer {
namespace {

/// Cancellation is heeded between reads of this size.
constexpr std::uint64_t kLongestRead = 64 << 20;

[[noreturn]] void fail_with_errno() { fail(std::generic_category().message(errno)); }

std::uint64_t regular_file_size(int descriptor) {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) fail_with_errno();
  if (S_ISDIR(status.st_mode)) fail("it is a folder, not a file");
  if (!S_ISREG(status.st_mode)) fail("it is not a regular file");
  return status.st_size;
}

}  // namespace

// Delegating makes the destructor close the file if a later check throws.
ByteSource::ByteSource(const std::filesystem::path& path)
    : ByteSource(std::span<const std::byte>()) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) fail_with_errno();
  size_ = regular_file_size(descriptor_);
}

ByteSource::~ByteSource() {
  if (descriptor_ >= 0) close(descriptor_);
}

void ByteSource::require(Extent extent) const {
  if (extent.offset > size_ || extent.length > size_ - extent.offset) {
    fail("it is truncated: it ends at byte ", size_, ", but should hold ", extent.length,
         " bytes from byte ", extent.offset);
  }
}

void ByteSource::read(Extent extent, void* destination) const {
  require(extent);
  auto* bytes = static_cast<std::byte*>(destination);
  if (descriptor_ < 0) {
    std::ranges::copy(memory_.subspan(extent.offset, extent.length), bytes);
    return;
  }
  for (std::uint64_t done = 0; done < extent.length;) {
    poll_cancellation();
    const ssize_t count =
        pread(descriptor_, bytes + done, std::min(extent.length - done, kLongestRead),
              static_cast<off_t>(extent.offset + done));
    if (count == 0) fail("it shrank while it was being read");
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) done += count;
  }
}

std::string ByteSource::read(Extent extent) const {
  require(extent);
  std::string bytes(extent.length, '\0');
  read(extent, bytes.data());
  return bytes;
}

}  // namespace infer
