#include "backends/cuda/staging.h"

#include <cstring>

namespace infer::cuda {
namespace {

constexpr size_t kStagingBytes = 16 << 20;
/// One piece crosses the bus while the host copies the next.
constexpr size_t kPieceBytes = 1 << 20;

}  // namespace

Staging::Staging(CUstream stream) : stream_(stream) {
  check(cuMemAllocHost(&memory_, kStagingBytes), "cuMemAllocHost");
}

std::span<std::byte> Staging::take(size_t bytes, std::vector<Arrival>& arrivals) {
  constexpr int64_t kAlignment = 256;
  if (used_ == kStagingBytes) finish(arrivals);
  const std::span piece(static_cast<std::byte*>(memory_) + used_,
                        std::min({bytes, kPieceBytes, kStagingBytes - used_}));
  used_ += round_up(std::ssize(piece), kAlignment);
  return piece;
}

void Staging::write(const void* from, Address to, size_t bytes) {
  std::vector<Arrival> none;
  for (size_t done = 0; done < bytes;) {
    const std::span piece = take(bytes - done, none);
    std::memcpy(piece.data(), static_cast<const std::byte*>(from) + done, piece.size());
    check(cuMemcpyHtoDAsync(device_address(to) + done, piece.data(), piece.size(), stream_),
          "cuMemcpyHtoDAsync");
    done += piece.size();
  }
}

void Staging::read(std::span<const Download> downloads) {
  std::vector<Arrival> arrivals;
  for (const auto& [from, to] : downloads) {
    for (size_t done = 0; done < to.byte_size();) {
      const std::span piece = take(to.byte_size() - done, arrivals);
      check(cuMemcpyDtoHAsync(piece.data(), device_address(from) + done, piece.size(), stream_),
            "cuMemcpyDtoHAsync");
      arrivals.push_back({piece, static_cast<std::byte*>(to.mutable_data()) + done});
      done += piece.size();
    }
  }
  finish(arrivals);
}

void Staging::finish() {
  check(cuStreamSynchronize(stream_), "cuStreamSynchronize");
  used_ = 0;
}

void Staging::finish(std::vector<Arrival>& arrivals) {
  finish();
  for (const auto& [staged, to] : arrivals) std::memcpy(to, staged.data(), staged.size());
  arrivals.clear();
}

}  // namespace infer::cuda
