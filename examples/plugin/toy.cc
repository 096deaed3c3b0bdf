// A device with memory of its own, which multiplies float32 matrices and leaves all else to the
// CPU.

#include "backends/plugin.h"
#include "core/graph_ops.h"
#include "core/job.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/pool.h"
#include "optim/channels_last.h"

namespace infer::toy {
namespace {

/// The engine never looks behind a buffer's pointer, so a real device can put any handle there.
Tensor at(Address address, DType dtype, const Shape& shape, const Shape& strides = {}) {
  return Tensor::borrow(static_cast<std::byte*>(address.buffer) + address.offset, dtype, shape,
                        strides);
}

/// The one kernel that every back end must have.
class CopyKernel final : public Kernel {
 public:
  explicit CopyKernel(DType dtype) : dtype_(dtype) {}

  std::string name() const override { return "toy copy"; }
  bool reads(int /*input*/, const Layout& /*layout*/) const override { return true; }
  bool writes(const Layout& /*layout*/) const override { return true; }

  Launch bind(const BoundOperands& operands) const override {
    return {[this, from = operands.inputs[0], to = operands.result_strides](const Frame& frame) {
      at(frame.outputs[0], dtype_, from.shape, to)
          .assign(at(frame.inputs[0], dtype_, from.shape, from.strides));
    }};
  }

 private:
  DType dtype_;
};

/// It does not override `reads`, so its operands are row-major.
class ProductKernel final : public Kernel {
 public:
  std::string name() const override { return "toy product"; }

  Launch bind(const BoundOperands& operands) const override {
    return {[left = operands.inputs[0].shape,
             right = operands.inputs[1].shape](const Frame& frame) {
      const auto a = at(frame.inputs[0], DType::F32, left).values<float>();
      const auto b = at(frame.inputs[1], DType::F32, right).values<float>();
      const auto c = at(frame.outputs[0], DType::F32, {left[0], right[1]}).mutable_values<float>();
      std::ranges::fill(c, 0);
      for (int64_t row = 0; row < left[0]; ++row) {
        poll_cancellation();
        for (int64_t k = 0; k < left[1]; ++k) {
          for (int64_t column = 0; column < right[1]; ++column) {
            c[row * right[1] + column] += a[row * left[1] + k] * b[k * right[1] + column];
          }
        }
      }
    }};
  }
};

class Toy final : public Backend {
 public:
  std::string description() const override { return "toy:0"; }
  /// However often it is opened, it is the same device.
  const void* address_space() const override { return &infer_plugin; }

  bool accepts(const Op& op, Inputs inputs) const override {
    return op.as<Copy>() ||
           (op.as<MatMul>() && inputs[0].dtype() == DType::F32 && inputs[0].rank() == 2);
  }
  /// The CPU has kernels for the convolutions that are left to it only if the channels come last.
  Rules preferences() const override { return {channels_last<Conv>(), channels_last<Pool>()}; }

  std::unique_ptr<Kernel> compile(const Op& op, Inputs inputs) const override {
    if (op.as<Copy>()) return std::make_unique<CopyKernel>(inputs[0].dtype());
    return std::make_unique<ProductKernel>();
  }
  void finish() const override {}

  Buffer allocate(size_t bytes) const override { return Job::heap().allocate(bytes); }
  void write(const Tensor& from, Address to) const override {
    at(to, from.dtype(), from.shape()).assign(from);
  }
  Tensor download(Address from, const TensorType& type) const override {
    return at(from, type.dtype, type.shape).clone();
  }
};

std::vector<DeviceInfo> list() { return {{.name = "Toy multiplier", .vendor = "Example"}}; }

std::unique_ptr<Backend> open(int /*index*/, const BackendOptions& /*options*/) {
  return std::make_unique<Toy>();
}

}  // namespace
}  // namespace infer::toy

extern "C" const infer::Plugin infer_plugin{.list = infer::toy::list, .open = infer::toy::open};
