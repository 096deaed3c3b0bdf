#include "support/kernels.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#define INFER_MULTIPLIES_BYTES
#include "backends/cpu/simd/targets.h"
#include "core/heap.h"
#include "support/forwarding_device.h"

// This must come after the choice of targets.
#include <hwy/targets.h>

namespace infer::test {
namespace {

/// A tensor full of NaNs, or of ones in every bit, that ends where its memory does.
Tensor fenced(const TensorType& type) {
  const int64_t bytes = volume(type.shape) * static_cast<int64_t>(size_of(type.dtype));
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t room = round_up(bytes, page);
  auto* const start = static_cast<std::byte*>(
      mmap(nullptr, room + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start, room, PROT_READ | PROT_WRITE);
  std::memset(start, 0xFF, room);
  return Tensor::borrow(start + room - bytes, type.dtype, type.shape, {},
                        [=] { munmap(start, room + page); });
}

/// Gives a kernel fenced outputs and scratch memory, since the arena would hide an overrun.
class FencedKernel final : public Kernel {
 public:
  FencedKernel(const Backend& device, const Op& op, Inputs inputs)
      : device_(device), kernel_(device.compile(op, inputs)), outputs_(op.infer(inputs)) {}

  std::string name() const override { return kernel_->name(); }
  bool holds(int input) const override { return kernel_->holds(input); }
  bool reads(int input, const Layout& layout) const override {
    return kernel_->reads(input, layout);
  }

  Launch bind(const BoundOperands& operands) const override {
    if (!is_plain(outputs_[0].dtype)) return kernel_->bind(operands);
    return {[this, launch = kernel_->bind(operands),
             types = types_of(outputs_, operands.sizes)](const Frame& frame) {
      const Tensor scratch =
          fenced({DType::U8, {round_up(launch.scratch_bytes, Heap::kAlignment)}});
      Tensors outputs;
      std::vector<Address> addresses;
      for (const TensorType& type : types) {
        addresses.push_back({outputs.emplace_back(fenced(type)).mutable_data()});
      }
      launch.run({frame.inputs, addresses, {scratch.mutable_data()}});
      for (size_t i = 0; i < outputs.size(); ++i) device_.write(outputs[i], frame.outputs[i]);
    }};
  }

 private:
  const Backend& device_;
  std::unique_ptr<Kernel> kernel_;
  Facts outputs_;
};

/// The CPU, with fenced inputs and kernels.
class FencedDevice final : public ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  std::unique_ptr<Kernel> compile(const Op& op, Inputs inputs) const override {
    return std::make_unique<FencedKernel>(cpu(), op, inputs);
  }
  Buffer upload(const Tensor& tensor) const override {
    if (!is_plain(tensor.dtype())) return cpu().upload(tensor);
    const Tensor copy = fenced({tensor.dtype(), tensor.shape()});
    copy.assign(tensor);
    return copy.shared_data();
  }
};

}  // namespace

void for_each_instruction_set(const std::function<void()>& work) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    // The files that are not compiled for VNNI take the set below it, as on a real processor.
    hwy::SetSupportedTargetsForTest(target == HWY_AVX3_DL ? target | HWY_AVX3 : target);
    work();
  }
}

std::vector<std::string> expect_kernels_match_reference(const Wiring& wiring, const Tensors& inputs,
                                                        Tolerance tolerance,
                                                        std::source_location caller) {
  std::vector<Shape> shapes;
  for (const Tensor& input : inputs) shapes.push_back(input.shape());
  const testing::ScopedTrace trace(caller.file_name(), static_cast<int>(caller.line()),
                                   cat("on inputs ", join(shapes, ", ")));
  const Tensors expected = reference(wiring, inputs);
  std::vector<std::string> kernels;
  const auto run = [&](int threads) {
    Runner runner(wiring, inputs, {.device = std::make_unique<FencedDevice>(threads)});
    Tensors outputs = runner.run(inputs);
    kernels = runner.kernels();
    return outputs;
  };
  for_each_instruction_set([&] {
    const Tensors alone = run(1);
    EXPECT_EQ(std::ranges::count(kernels, "reference"), 0) << join(kernels, ", ");
    EXPECT_TRUE(are_close(alone, expected, tolerance));
    for (const int threads : {2, 5}) {
      EXPECT_TRUE(std::ranges::equal(run(threads), alone, have_same_bits)) << threads << " threads";
    }
  });
  return kernels;
}

}  // namespace infer::test
