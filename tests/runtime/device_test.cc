// The runtime on a device like a GPU, whose memory the host cannot address.

#include <gmock/gmock.h>

#include <map>

#include "core/graph_ops.h"
#include "core/measure.h"
#include "ops/attention.h"
#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/layer_norm.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "optim/channels_last.h"
#include "runtime/executor.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

/// Its buffers are small numbers, which crash if they are read through. It has no kernel but
/// `Copy`, and puts off each launch until it is told to wait.
class RemoteDevice final : public Backend {
 public:
  std::string description() const override { return "remote"; }
  bool accepts(const Op& op, Inputs /*inputs*/) const override { return op.as<Copy>() != nullptr; }
  Rules preferences() const override { return {channels_last<Conv>()}; }
  std::unique_ptr<Kernel> compile(const Op& /*op*/, Inputs inputs) const override {
    return std::make_unique<CopyKernel>(*this, inputs[0].dtype());
  }

  Buffer allocate(size_t bytes) const override {
    void* const handle = std::bit_cast<void*>(++handles_);
    memory_[handle].assign(bytes, std::byte{0xFF});
    // Like a stream, it frees after the launches that are already queued.
    return {handle,
            [this](void* freed) { queue_.emplace_back([=, this] { memory_.erase(freed); }); }};
  }
  Buffer upload(const Tensor& tensor) const override {
    Buffer buffer = stand_in(tensor);
    write(tensor, {buffer.get()});
    return buffer;
  }
  Buffer stand_in(const Tensor& tensor) const override { return allocate(tensor.byte_size()); }
  Tensor download(Address from, const TensorType& type) const override {
    finish();
    return at(from, type.dtype, type.shape).clone();
  }
  void write(const Tensor& from, Address to) const override {
    queue_.emplace_back(
        [=, this, copy = from.clone()] { at(to, copy.dtype(), copy.shape()).assign(copy); });
  }
  void finish() const override {
    for (const auto& launch : std::exchange(queue_, {})) launch();
  }

 private:
  struct CopyKernel final : Kernel {
    CopyKernel(const RemoteDevice& owner, DType type) : device(owner), dtype(type) {}

    std::string name() const override { return "remote copy"; }
    bool reads(int /*input*/, const Layout& /*layout*/) const override { return true; }
    bool writes(const Layout& /*layout*/) const override { return true; }
    Launch bind(const BoundOperands& operands) const override {
      return {
          [this, view = operands.inputs[0], strides = operands.result_strides](const Frame& frame) {
            device.queue_.emplace_back([=, this, from = frame.inputs[0], to = frame.outputs[0]] {
              const Tensor source = device.at(from, dtype, {}).view(view.shape, view.strides);
              device.at(to, dtype, view.shape).view(view.shape, strides).assign(source);
            });
          }};
    }

    const RemoteDevice& device;
    DType dtype;
  };

  Tensor at(Address address, DType dtype, const Shape& shape) const {
    if (volume(shape) == 0) return Tensor::zeros(dtype, shape);
    const std::vector<std::byte>& bytes = memory_.at(address.buffer);
    Tensor view = Tensor::borrow(&bytes.at(address.offset), dtype, shape);
    EXPECT_LE(address.offset + view.byte_size(), bytes.size());
    return view;
  }

  mutable std::uintptr_t handles_ = 0;
  mutable std::map<void*, std::vector<std::byte>> memory_;
  mutable std::vector<std::function<void()>> queue_;
};

void expect_remote_matches_reference(const Wiring& wiring, const std::vector<Tensors>& calls) {
  for (const bool optimize : {false, true}) {
    Runner runner(wiring, calls[0],
                  {.optimize = optimize, .device = std::make_unique<RemoteDevice>()});
    for (const Tensors& inputs : calls) {
      EXPECT_TRUE(are_close(runner.run(inputs), reference(wiring, inputs)));
    }
    EXPECT_THAT(runner.kernels(), testing::Each(testing::Ne("reference")));
  }
}

TEST(RemoteDevice, RunsPrimitivesCompositesViewsAndHoistedSteps) {
  const auto network = [](Inputs x) {
    const Value image = wire(Conv{{{{3}, {2}}}}, {x[0], weight(x[0], {2, 3, 3, 2})});
    const Value ramp = cast(iota(x[0].graph(), image.size(3)), DType::F32);
    const Value normal = wire(LayerNorm{3, 1e-5}, {image + ramp});
    const Value reversed = slice(normal, 2, normal.size(2) - 1, normal.size(2), -1);
    return Values{wire(Attention{0.5}, {normal, reversed, image}), reversed, x[0],
                  concat({exp(image), normal}, 0), concat({exp(normal), image}, 1)};
  };
  expect_remote_matches_reference(network, {{random_floats({2, 3, 6, 7})},
                                            {random_floats({0, 3, 5, 4})},
                                            {random_floats({1, 3, 9, 5})}});
}

TEST(RemoteDevice, MeasuresSizesAndMovesAGrowingArena) {
  const auto repeated = [](Inputs x) {
    const Value early = exp(x[0]);
    const Dim times = measure(cast(reduce(Reduction::Max, early, {0}), DType::I64))[0];
    return -tile_axis(early, 0, times);
  };
  std::vector<Tensors> calls;
  for (const float largest : {1.5F, 6.0F, 0.5F, -1.0F}) {
    calls.push_back({Tensor::copy({-2.0F, largest, -3.0F}, {3})});
  }
  expect_remote_matches_reference(repeated, calls);
}

TEST(RemoteDevice, KeepsStateThatGrowsOrIsReplaced) {
  const auto step = [](Inputs x) { return Values{concat({x[1], exp(x[0])}, 1), x[2] + x[0]}; };
  const Tensor first = random_floats({2, 3});
  Runner runner(step, {first, first, first}, {.device = std::make_unique<RemoteDevice>()});
  Executor executor(runner.engine());
  const std::vector<StateLink> links{{"0", "1", 1}, {"1", "2"}};
  executor.state() = State(runner.engine().source(), runner.engine().device(), links);
  executor.state().write({{"1", first}, {"2", first}});
  Tensors expected{first, first};
  for (unsigned seed = 0; seed < 50; ++seed) {
    const Tensor x = random_floats({2, 3}, seed);
    executor.run({{"0", x}}, {}, {});
    expected = reference(step, {x, expected[0], expected[1]});
  }
  const NamedTensors state = executor.state().fork().read();
  EXPECT_TRUE(are_close({state["1"], state["2"]}, expected));
}

}  // namespace
}  // namespace infer::test
