#include "devices/fixture.h"
#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<float> floats(const Device& device, const Tensor& tensor) {
  const Tensor host = device.read(tensor);
  return {host.values<float>().begin(), host.values<float>().end()};
}

TEST(Devices, AreFoundByLooseKeys) {
  EXPECT_EQ(Device::get(" CPU, first").key(), "cpu");
  for (const BackendInfo& backend : list_devices()) {
    EXPECT_NE(backend.devices.empty(), backend.problem.empty()) << backend.name;
    if (backend.devices.empty()) {
      EXPECT_THAT(error_of([&] { Device::get(backend.name); }), HasSubstr(backend.problem));
      continue;
    }
    const DeviceInfo& last = backend.devices.back();
    EXPECT_EQ(Device::get(backend.name).key(), backend.devices[0].key);
    EXPECT_EQ(Device::get(last.key + ' ' + last.name).key(), last.key);
    EXPECT_THAT(error_of([&] { Device::get(backend.name + ":99"); }), HasSubstr(last.key));
  }
  EXPECT_THAT(error_of([] { Device::get(""); }), HasSubstr("no device is named"));
}

TEST(Devices, FallBackOnlyWhenAskedToAndSaySo) {
  EXPECT_THAT(error_of([] { Device::get("abacus"); }), HasSubstr("no device \"abacus\""));
  EXPECT_EQ(Device::find("abacus").key(), "cpu");
  EXPECT_THAT(Device::find("abacus").fallback_reason(), HasSubstr("abacus"));
  EXPECT_EQ(Device::find("cpu").fallback_reason(), "");

  const Device best = Device::find("gpu");
  EXPECT_TRUE(best.info().is_gpu || best.key() == "cpu");
  const Model model =
      model_from_text("g (float x) => (float y) { y = Neg(x) }", {.device = "auto"});
  EXPECT_THAT(model.device(), testing::StartsWith(best.key()));
  EXPECT_EQ(model.device().ends_with("no GPU was found"), !best.info().is_gpu);
}

TEST_P(OnEachDevice, AllocatesReadsWritesAndFrees) {
  const Device device = Device::get(GetParam());
  const Tensor x = device.filled({2, 3}, Tensor::scalar(7.F));
  EXPECT_TRUE(Device::get(GetParam()).holds(x));
  EXPECT_EQ(device.holds(row({1})), is_cpu());
  device.write(x, row({1, 2}), 3);
  EXPECT_THAT(floats(device, x), ElementsAre(7, 7, 7, 1, 2, 7));
  EXPECT_TRUE(is_close(device.read(x, 2, 2), row({7, 1})));
  EXPECT_EQ(device.read(x.reshaped({3, 2})).shape(), (Shape{3, 2}));
  const Tensor strided = random_floats({4, 5}).slice(1, 1, 2);
  const Device cpu = Device::get("cpu");
  EXPECT_TRUE(is_close(cpu.read(cpu.upload(device.upload(strided))), strided));

  EXPECT_THAT(error_of([&] { x.values<float>(); }), HasSubstr("on a device"));
  EXPECT_THAT(error_of([&] { x.clone(); }), HasSubstr("on a device"));
  EXPECT_THAT(error_of([&] { device.read(x, 5, 2); }), HasSubstr("do not fit"));
  EXPECT_THAT(error_of([&] { device.write(x, row({1, 2}), -1); }), HasSubstr("do not fit"));
  EXPECT_THAT(error_of([&] { device.write(x, row<int>({1})); }), HasSubstr("int32"));
  EXPECT_THAT(error_of([&] { device.empty(DType::String, {2}); }), HasSubstr("only numbers"));
  EXPECT_THAT(error_of([&] { device.empty(DType::F32, {1L << 50}); }), HasSubstr("memory"));

  device.free(x);
  EXPECT_FALSE(device.holds(x));
  EXPECT_THAT(error_of([&] { device.read(x); }), HasSubstr("freed"));
}

TEST_P(OnEachDevice, CountsAndDisposesOfItsTensors) {
  const Device device = Device::get(GetParam());
  const Tensor kept = device.empty(DType::I16, {5});
  device.empty(DType::F32, {1 << 20});
  EXPECT_EQ(device.usage().buffers, 1);
  EXPECT_EQ(device.usage().bytes, 10);
  device.dispose();
  EXPECT_FALSE(device.holds(kept));
  EXPECT_EQ(device.usage().buffers, 0);
  EXPECT_LT(device.usage().reserved_bytes, 1 << 20);
}

TEST_P(OnEachDevice, ReturnsBorrowedTensorsEvenOnAnException) {
  const Device device = Device::get(GetParam());
  static constexpr std::array kReadOnly{1.F, 2.F};
  const Tensor changed = row({3, 4});
  Tensor escaped;
  const auto work = [&] {
    const Loan loan = device.borrow({Tensor::borrow(kReadOnly, {2}), changed});
    escaped = loan[0];
    device.write(loan[1], loan[0]);
    throw Error("trouble");
  };
  EXPECT_EQ(error_of(work), "trouble");
  EXPECT_TRUE(is_close(changed, row({1, 2})));
  EXPECT_FALSE(device.holds(escaped));
}

TEST_P(OnEachDevice, TakesInputsAndLeavesOutputsWhereTheyLive) {
  const Device device = Device::get(GetParam());
  Context context(model_from_text(R"(g (float[N] x, int64[1] k) => (float[N] y, float[K] top) {
    y = Neg(x)
    top, places = TopK(x, k)
  })",
                                  {.device = device.key()}));
  const Tensor k = device.upload(row<int64_t>({2}));
  const NamedTensors first =
      context.run({{"x", row({1, 3, 2})}, {"k", k}}, {.on_device = {"y", "top"}});
  EXPECT_THAT(floats(device, first["top"]), ElementsAre(3, 2));

  const Tensor target = device.empty(DType::F32, {3});
  const NamedTensors second = context.run({{"x", first["y"]}, {"k", k}}, {.into = {{"y", target}}});
  EXPECT_THAT(floats(device, target), ElementsAre(1, 3, 2));
  EXPECT_TRUE(is_close(second["top"], row({-1, -2})));

  const auto error_with = [&](const Tensor& x, const RunOptions& options) {
    return error_of([&] { context.run({{"x", x}, {"k", k}}, options); });
  };
  EXPECT_THAT(error_with(target, {.into = {{"y", target}}}), HasSubstr("overlaps"));
  EXPECT_THAT(error_with(target, {.on_device = {"x"}}), HasSubstr("cannot stay"));
  // A model on another device copies it.
  EXPECT_TRUE(is_close(run_text("g (float[N] x) => (float[N] y) { y = Neg(x) }", {{"x", target}}),
                       row({-1, -3, -2})));
  device.free(target);
  EXPECT_THAT(error_with(target, {}), HasSubstr("freed"));
}

TEST_P(OnEachDevice, SaysWhichNodesItAccepts) {
  const Device device = Device::get(GetParam());
  const TensorFacts image{DType::F32, {1, 3, 8, 8}};
  EXPECT_TRUE(device.accepts("y = Conv <strides = [2, 2]> (x, w)", {{"x", image}},
                             {{"w", random_floats({4, 3, 3, 3})}}));
  EXPECT_EQ(device.accepts("y, i = TopK(x, k)", {{"x", image}}, {{"k", row<int64_t>({2})}}),
            is_cpu());
  EXPECT_FALSE(device.accepts("y = NoSuchOperator(x)", {{"x", image}}));
  EXPECT_THAT(error_of([&] {
                device.accepts("y = MatMul(x, z)", {{"x", image}, {"z", {DType::F32, {5, 5}}}});
              }),
              HasSubstr("cannot be multiplied"));
  EXPECT_THAT(error_of([&] { device.accepts("y = (", {}); }), HasSubstr("text syntax"));
}

TEST_P(OnEachDevice, CompilesAnExpressionIntoOneKernel) {
  const Device device = Device::get(GetParam());
  const FusedFunction function =
      device.compile("where(x >= 0, x, -2 * 1.5 * abs(a) / (x - 1)) + 1e1");
  EXPECT_THAT(function.variables(), ElementsAre("x", "a"));
  const NamedTensors arguments{{"x", device.upload(row({2, -1, -3}))},
                               {"a", Tensor::copy({4.F, -8.F}, {2, 1})}};
  const Tensor result = function(arguments);
  EXPECT_TRUE(result.is_on_device());
  EXPECT_THAT(floats(device, result), ElementsAre(12, 16, 13, 12, 22, 16));
  EXPECT_EQ(inspect(function.model(), arguments).steps.size(), 1);
}

TEST(Expressions, AreRefusedWithTheReason) {
  const Device cpu = Device::get("cpu");
  const auto error_in = [&](const std::string& text, const Tensor& x = row({1})) {
    return error_of([&] { cpu.compile(text)({{"x", x}}); });
  };
  EXPECT_THAT(error_in("x +"), HasSubstr("position 3"));
  EXPECT_THAT(error_in("x x"), HasSubstr("an operator is expected"));
  EXPECT_THAT(error_in("frob(x)"), HasSubstr("no element-wise function \"frob\""));
  EXPECT_THAT(error_in("pow(x)"), HasSubstr("takes 2 operands"));
  EXPECT_THAT(error_in("1 + 2"), HasSubstr("does nothing"));
  EXPECT_THAT(error_in(std::string(5000, '(')), HasSubstr("characters at most"));
  EXPECT_THAT(error_in(std::string(30, '-') + 'x'), HasSubstr("24 operations"));
  EXPECT_THAT(error_in("x * 0.5", row<int>({1})), HasSubstr("does not fit int32"));
  EXPECT_THAT(error_in("exp(x)", row<int>({1})), HasSubstr("does not apply"));
  EXPECT_THAT(error_in("x + y"), HasSubstr("\"y\""));
}

}  // namespace
}  // namespace infer::test
