#include "loaders/npz.h"

#include <zip.h>

#include <array>
#include <memory>
#include <tuple>
#include <vector>

#include "core/error.h"
#include "core/limits.h"
#include "loaders/elements.h"
#include "loaders/file_kind.h"
#include "loaders/npy.h"

namespace infer {
namespace {

constexpr std::string_view kSuffix = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

Archive open_archive(const std::filesystem::path& path, int flags) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), flags, &code), zip_discard);
  if (archive) return archive;
  if (code == ZIP_ER_NOZIP) fail("it is truncated, or is not a .npz archive");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail(reason);
}

void require_modest_expansion(std::uint64_t packed, double expanded) {
  if (expanded <= limits::kArchiveBytes || expanded <= 1.0 * limits::kArchiveExpansion * packed) {
    return;
  }
  fail("its ", packed, " bytes would expand to over 1 GiB, and more than ",
       limits::kArchiveExpansion,
       " times their size. If that is meant, save it with numpy.savez, which does not compress.");
}

Tensor read_member(zip_t* archive, const zip_stat_t& entry) {
  const Member member(zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!member) fail(zip_strerror(archive));
  const auto read = [&](void* buffer, std::uint64_t length) {
    const zip_int64_t count = zip_fread(member.get(), buffer, length);
    if (count < 0) fail("it is damaged: ", zip_file_strerror(member.get()));
    return count;
  };
  Tensor tensor = decode_npy(entry.size, [&](void* buffer, std::uint64_t length) {
    if (read(buffer, length) != length) fail("it is shorter than the archive says");
  });
  // The checksum is verified only by a read that meets the end.
  char extra = 0;
  if (read(&extra, 1) != 0) fail("it is longer than the archive says");
  return tensor;
}

/// `npy` must last until the archive is closed.
void add_member(zip_t* archive, const std::string& name, EncodedNpy& npy) {
  const std::array<zip_buffer_fragment_t, 2> pieces = {{
      {reinterpret_cast<zip_uint8_t*>(npy.header.data()), npy.header.size()},
      {bytes_of(npy.body).data(), npy.body.byte_size()},
  }};
  zip_source_t* source = zip_source_buffer_fragment(archive, pieces.data(), pieces.size(), 0);
  if (source == nullptr) fail(zip_strerror(archive));
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(source);
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0) {
    fail(zip_strerror(archive));
  }
}

}  // namespace

NamedTensors read_npz(const std::filesystem::path& path) {
  const ByteSource source(path);
  const Archive archive =
      parse_as("a zip archive", source, [&] { return open_archive(path, ZIP_RDONLY); });
  NamedTensors tensors;
  double expanded = 0;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0) fail(zip_strerror(archive.get()));
    require_modest_expansion(source.size(), expanded += entry.size);
    std::string_view name = entry.name;
    if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
    tensors.set(std::string(name), at_place([&] { return cat("member ", quote(entry.name)); },
                                            [&] { return read_member(archive.get(), entry); }));
  }
  return tensors;
}

void write_npz(const std::filesystem::path& path, const NamedTensors& tensors) {
  std::vector<EncodedNpy> members;
  members.reserve(tensors.size());  // libzip keeps pointers into them.
  Archive archive = open_archive(path, ZIP_CREATE | ZIP_TRUNCATE);
  zip_set_archive_flag(archive.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
  for (const auto& [name, tensor] : tensors) {
    add_member(archive.get(), cat(name, kSuffix), members.emplace_back(encode_npy(tensor)));
  }
  // libzip writes a temporary file and renames it. On success it frees the archive.
  if (zip_close(archive.get()) != 0) fail(zip_strerror(archive.get()));
  std::ignore = archive.release();
}

}  // namespace infer
