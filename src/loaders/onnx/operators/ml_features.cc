#include <cmath>

#include "loaders/onnx/ml/scores.h"
#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/pad.h"
#include "ops/reduce.h"
#include "ops/views.h"

// Operators that prepare numeric features.
namespace infer::onnx {
namespace {

/// Fits a vector with one value, or one for each feature, to `x`.
Value per_feature(Value values, Value x) {
  const Value typed = cast(values, x.dtype());
  return broadcast_to(values.size(0) == 1 ? reshape(typed, {}) : typed, x.shape());
}

Values scaler(Importer& in) {
  const Value x = at_least_f32(in.input(0));
  const auto setting = [&](std::string_view name, float fallback) {
    return per_feature(in.vector(in.find<Floats>(name).value_or(Floats{fallback})), x);
  };
  return {cast((x - setting("offset", 0)) * setting("scale", 1), DType::F32)};
}

Values imputer(Importer& in) {
  const Value x = in.input(0);
  const Value imputed =
      per_feature(one_of(in, {"imputed_value_floats", "imputed_value_int64s"}), x);
  const double replaced = in.number("replaced_value_float", 0);
  if (is_float(x.dtype())) {
    return {where(std::isnan(replaced) ? apply(Fn::IsNaN, {x}) : apply(Fn::Equal, x, replaced),
                  imputed, x)};
  }
  const Value integer = in.constant(Tensor::scalar(in.integer("replaced_value_int64", 0)));
  return {where(apply(Fn::Equal, {cast(x, DType::I64), integer}), imputed, x)};
}

Values normalizer(Importer& in) {
  using Norm = Value (*)(Value);
  const Norm norm = in.choice<Norm>(
      "norm", {{"MAX", [](Value x) { return reduce(Reduction::Max, x, {-1}); }},
               {"L1", [](Value x) { return reduce(Reduction::Sum, apply(Fn::Abs, {x}), {-1}); }},
               {"L2", [](Value x) { return sqrt(reduce(Reduction::Sum, x * x, {-1})); }}});
  const Value x = at_least_f32(in.input(0));
  const Value divisor = norm(x);
  return {cast(where(apply(Fn::Equal, divisor, 0), x, x / divisor), DType::F32)};
}

Values binarizer(Importer& in) {
  const Value x = in.input(0);
  const Value wide = is_float(x.dtype()) ? x : cast(x, DType::F64);
  const Value bit =
      cast(apply(Fn::Less, {scalar_like(wide, in.number("threshold", 0)), wide}), x.dtype());
  return {is_float(x.dtype()) ? where(apply(Fn::IsNaN, {x}), x, bit) : bit};
}

Values array_feature_extractor(Importer& in) {
  const Value x = in.input(0);
  require_rank_at_least(x, 1);
  const Value indices = reshape(in.input(1), {product(in.input(1).shape())});
  return {gather(x.rank() == 1 ? with_rank(x, 2) : x, indices, -1)};
}

Values feature_vectorizer(Importer& in) {
  Values parts = in.inputs();
  const Ints widths = in.get<Ints>("inputdimensions");
  if (widths.size() != parts.size()) {
    fail("there are ", widths.size(), " dimensions for ", parts.size(), " inputs");
  }
  for (size_t index = 0; index < parts.size(); ++index) {
    if (widths[index] < 0) fail("an input cannot have ", widths[index], " features");
    const Value part = cast(parts[index], DType::F32);
    const Value rows = part.rank() > 1 ? flatten(part, 1) : with_rank(part, 2);
    parts[index] = pad_axis(rows, 1, 0, widths[index] - rows.size(1));
  }
  return {concat(parts, 1)};
}

}  // namespace

Operators ml_feature_operators() {
  return {
      {"ArrayFeatureExtractor", 1, array_feature_extractor, kMlDomain},
      {"Binarizer", 1, binarizer, kMlDomain},
      {"FeatureVectorizer", 1, feature_vectorizer, kMlDomain},
      {"Imputer", 1, imputer, kMlDomain},
      {"Normalizer", 1, normalizer, kMlDomain},
      {"Scaler", 1, scaler, kMlDomain},
  };
}

}  // namespace infer::onnx
