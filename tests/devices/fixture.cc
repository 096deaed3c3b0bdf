#include "devices/fixture.h"

#include "backends/registry.h"
#include "runtime/plan.h"

namespace infer::test {
namespace {

std::vector<std::string> device_keys() {
  std::vector<std::string> keys;
  for (const BackendInfo& backend : list_backends()) {
    for (const DeviceInfo& device : backend.devices) keys.push_back(device.key);
  }
  return keys;
}

std::string test_name(const testing::TestParamInfo<std::string>& key) {
  std::string name = key.param;
  std::erase(name, ':');
  return name;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(, OnEachDevice, testing::ValuesIn(device_keys()), test_name);

Runner OnEachDevice::runner(const Wiring& wiring, const Tensors& examples) {
  return {wiring, examples, {.device = open_device(GetParam(), 1)}};
}

std::vector<std::string> OnEachDevice::expect_right(const Wiring& wiring,
                                                    const std::vector<Tensors>& calls,
                                                    Tolerance tolerance,
                                                    std::source_location caller) {
  Runner device = runner(wiring, calls[0]);
  for (const Tensors& inputs : calls) {
    const testing::ScopedTrace trace(caller.file_name(), static_cast<int>(caller.line()),
                                     cat("on ", inputs[0].dtype(), ' ', inputs[0].shape()));
    const Tensors expected = reference(wiring, inputs);
    // A batch is recorded the second time, and replayed the third.
    for (int run = 0; run < 3; ++run) {
      EXPECT_TRUE(are_close(device.run(inputs), expected, tolerance));
    }
    for (const Stage& stage : device.plan().stages) {
      for (const Step& step : stage.steps) EXPECT_FALSE(step.is_on_host) << step.op;
    }
  }
  return device.steps();
}

Tensor random_integers(const Shape& shape, int low, int high, DType dtype, unsigned seed) {
  const Tensor above_low =
      random_floats(shape, seed, 0, float(high - low) + 0.999F).cast(DType::I64);
  for (int64_t& number : above_low.mutable_values<int64_t>()) number += low;
  return above_low.cast(dtype);
}

}  // namespace infer::test
