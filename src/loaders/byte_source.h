#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace infer {

/// A run of bytes within a `ByteSource`.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  std::uint64_t end() const { return offset + length; }
};

/// Bytes to read at any offset: a regular file, or memory that outlives this object.
///
/// Files are read and not mapped, so one that shrinks meanwhile is an error and not a crash.
/// Messages say "it", and leave naming the file to the caller.
class ByteSource {
 public:
  explicit ByteSource(const std::filesystem::path& path);
  explicit ByteSource(std::span<const std::byte> memory) : memory_(memory), size_(memory.size()) {}
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  ~ByteSource();

  std::uint64_t size() const { return size_; }

  /// Throws unless all of `extent` is present.
  void require(Extent extent) const;
  void read(Extent extent, void* destination) const;
  std::string read(Extent extent) const;

 private:
  int descriptor_ = -1;
  std::span<const std::byte> memory_;
  std::uint64_t size_ = 0;
};

}  // namespace infer
