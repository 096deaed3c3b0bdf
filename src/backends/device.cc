#include "backends/device.h"

namespace infer {
namespace {

class Uploaded final : public WeightForm {
 public:
  Uploaded(const Tensor& values, const Backend& device)
      : buffer(device.upload(values.contiguous())) {
    // The optimizer often looks at small constants, so the host keeps those.
    constexpr int64_t kSmall = 1 << 14;
    if (!device.is_host() && values.size() > kSmall) keeper_ = device.weak_from_this().lock();
  }

  bool is_lossless() const override { return keeper_ != nullptr; }
  void restore(const Tensor& values) const override {
    values.assign(keeper_->download({buffer.get()}, {values.dtype(), values.shape()}));
  }

  const Buffer buffer;

 private:
  std::shared_ptr<const Backend> keeper_;  // Another model may share the weight, and outlive ours.
};

}  // namespace

Buffer uploaded(const Constant& constant, const Backend& device) {
  Constant key = constant;
  if (is_row_major(key.view.shape, key.view.strides)) {
    key.view = {{volume(key.view.shape)}, {1}, key.view.offset};
  }
  return key.form<Uploaded>(cat("on ", device.description()), device)->buffer;
}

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
