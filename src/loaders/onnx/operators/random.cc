#include "ops/random.h"

#include "loaders/onnx/operator_table.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

/// `Seed` is the type of the node's "seed" attribute.
template <class Seed = float>
Value key(Importer& in) {
  const auto seed = in.find<Seed>("seed");
  const std::uint64_t stream = seed ? std::hash<Seed>{}(*seed) : in.identity();
  return in.graph().wire(RandomKey{stream, !seed}, {})[0];
}

Value normal(Importer& in, DType dtype, const Dims& shape) {
  return random_normal(key(in), dtype, shape) * in.number("scale", 1) + in.number("mean", 0);
}

Value uniform(Importer& in, DType dtype, const Dims& shape) {
  const double low = in.number("low", 0);
  return random_uniform(key(in), dtype, shape) * (in.number("high", 1) - low) + low;
}

template <auto kDraw>
Values of_shape(Importer& in) {
  const DType dtype = in.dtype("dtype").value_or(DType::F32);
  return {cast(kDraw(in, dtype, to_dims(in.get<Ints>("shape"))), dtype)};
}

template <auto kDraw>
Values like_input(Importer& in) {
  const DType dtype = in.dtype("dtype").value_or(in.input(0).dtype());
  return {cast(kDraw(in, dtype, in.input(0).shape()), dtype)};
}

Values bernoulli(Importer& in) {
  const Value chance = at_least_f32(in.input(0));
  const Value is_one =
      apply(Fn::Less, {random_uniform(key(in), chance.dtype(), chance.shape()), chance});
  return {cast(is_one, in.dtype("dtype").value_or(in.input(0).dtype()))};
}

Values multinomial(Importer& in) {
  const Value logits = cast(in.input(0), DType::F64);
  if (logits.rank() != 2) fail("the logits must be a matrix, not ", logits.shape());
  const Value draws =
      random_uniform(key(in), DType::F64, {logits.size(0), in.integer("sample_size", 1)});
  return {cast(wire(Categorical{}, {logits, draws}), in.dtype("dtype").value_or(DType::I32))};
}

Values dropout(Importer& in) {
  const Value x = in.input(0);
  const Value training = in.optional_input(2);
  if (!training || pinned_numbers(reshape(training, {}))[0] == 0) {
    const Value all =
        cast(in.constant(Tensor::scalar(true)), in.opset() < 10 ? x.dtype() : DType::Bool);
    return {x, broadcast_to(all, x.shape())};
  }
  const Value wide = at_least_f32(x);
  const Value given = in.optional_input(1);
  const Value ratio = given ? cast(reshape(given, {}), wide.dtype()) : scalar_like(wide, 0.5);
  const Value kept =
      apply(Fn::LessOrEqual, {ratio, random_uniform(key<int64_t>(in), wide.dtype(), x.shape())});
  return {cast(wide * cast(kept, wide.dtype()) / (1 - ratio), x.dtype()), kept};
}

}  // namespace

Operators random_operators() {
  return {
      {"Bernoulli", 15, bernoulli},
      {"Dropout", 1, dropout},
      {"Multinomial", 7, multinomial},
      {"RandomNormal", 1, of_shape<normal>},
      {"RandomNormalLike", 1, like_input<normal>},
      {"RandomUniform", 1, of_shape<uniform>},
      {"RandomUniformLike", 1, like_input<uniform>},
  };
}

}  // namespace infer::onnx
