#include "ops/elementwise.h"
#include "ops/integer_product.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "optim/rules.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

bool is_single(Value value) { return product(value.shape()) == 1; }

/// The bytes that a float32 value was dequantized from, with any views since applied to them.
std::optional<Quantized> levels_behind(Match& m, Value value, int most_views = 3) {
  if (value.produced_by<Dequantize>()) {
    if (!is_byte(value.operand(0).dtype()) || value.dtype() != DType::F32) return std::nullopt;
    const Values parts = m.tap(value.node().inputs);
    return Quantized{parts[0], parts[1], parts[2]};
  }
  if (!value.produced_by<Transpose>() && !value.produced_by<Reshape>()) return std::nullopt;
  const Value source = value.operand(0);
  auto x = most_views > 0 ? levels_behind(m, source, most_views - 1) : std::nullopt;
  if (!x) return x;
  const Op& view = value.node().op;
  x->levels = wire(view, {x->levels});
  for (Value* parameter : {&x->scale, &x->zero}) {
    if (view.as<Transpose>()) {
      *parameter = wire(view, {*parameter});
    } else if (is_single(*parameter)) {
      *parameter = reshape(*parameter, Dims(value.rank(), 1));
    } else if (with_rank(m.tap(source), value.rank()).shape() == value.shape()) {
      *parameter = with_rank(*parameter, value.rank());
    } else {
      return std::nullopt;
    }
  }
  return x;
}

/// A product of dequantized activations and weights becomes one of their levels.
bool fuse_dequantized(Match& m) {
  const auto left = levels_behind(m, m.root().inputs[0]);
  const auto right = left ? levels_behind(m, m.root().inputs[1]) : std::nullopt;
  if (!right || !right->levels.constant()) return false;
  const auto* conv = m.root().op.as<Conv>();
  if (conv && conv->groups > 1) return m.decline("its groups are as fast in float32");
  const auto is_by_column = [&](Value x) { return product(x.shape()) == x.size(conv ? 0 : -1); };
  if (!is_single(left->scale) || !is_single(left->zero) || !is_by_column(right->scale) ||
      !is_by_column(right->zero)) {
    return m.decline("a scale or a zero varies within one sum");
  }
  return m.replace(conv ? quantized_conv(*conv, *left, *right) : quantized_matmul(*left, *right));
}

}  // namespace

Rules integer_fusions() {
  const Pattern integers = op<IntegerProduct>();
  const auto yield_floats = [=](Match& m) {
    const Value sums = m.found(integers);
    if (m.root().outputs[0].dtype != DType::F32 || sums.use_count() > 1) return false;
    const IntegerProduct op{sums.produced_by<IntegerProduct>()->core, DType::F32};
    return m.replace(wire(op, m.tap(sums.node().inputs)));
  };
  return {{"fuse-dequantized", either({op<MatMul>(), op<Conv>()}), fuse_dequantized},
          {"fuse-cast-of-sums", call(Fn::Cast, {integers}), yield_floats}};
}

}  // namespace infer
