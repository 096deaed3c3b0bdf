#include "backends/device.h"

namespace infer {

Buffer Backend::upload(const Tensor& tensor) const {
  Buffer buffer = allocate(tensor.byte_size());
  write(tensor, {buffer.get()});
  return buffer;
}

void Backend::read(std::span<const Download> downloads) const {
  for (const auto& [from, to] : downloads) to.assign(download(from, {to.dtype(), to.shape()}));
}

void Backend::copy(Address from, Address to, const ByteRows& rows) const {
  const TensorType type{DType::U8, {static_cast<int64_t>(rows.bytes)}};
  for (size_t row = 0; row < rows.count && rows.bytes > 0; ++row) {
    write(download({from.buffer, from.offset + row * rows.from_pitch}, type),
          {to.buffer, to.offset + row * rows.to_pitch});
  }
}

}  // namespace infer
