#include "loaders/onnx/ml/scores.h"

#include <numbers>

#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/softmax.h"
#include "ops/top_k.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

/// The inverse of the normal distribution: Winitzki's estimate, and two of Newton's steps.
Value probit(Value chance) {
  constexpr double kA = 0.147;
  const Value u = cast(chance, DType::F64) * 2 - 1;
  const Value ln = log(1 - u * u);
  const Value half = ln / 2 + 2 / (std::numbers::pi * kA);
  const Value estimate = apply(Fn::Sign, {u}) * sqrt(sqrt(half * half - ln / kA) - half);
  Value x = estimate;
  for (int step = 0; step < 2; ++step) {
    x = x - (apply(Fn::Erf, {x}) - u) * exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  }
  const Value is_infinite = apply(Fn::Equal, apply(Fn::Abs, {u}), 1);
  return cast(where(is_infinite, estimate, x) * std::numbers::sqrt2, chance.dtype());
}

/// Scores of zero take no part, and stay zero.
Value softmax_zero(Value scores) {
  const Value is_zero = apply(Fn::LessOrEqual, apply(Fn::Abs, {scores}), 1e-7);
  const Value lowest = scalar_like(scores, std::numeric_limits<float>::lowest());
  return wire(Softmax{1}, {where(is_zero, lowest, scores)});
}

Value label_at(const Importer& in, Value column) {
  return gather(class_labels(in), reshape(column, {column.size(0)}), 0);
}

}  // namespace

Transform post_transform(const Importer& in) {
  return in.choice<Transform>("post_transform", {{"NONE", Transform::None},
                                                 {"SOFTMAX", Transform::Softmax},
                                                 {"LOGISTIC", Transform::Logistic},
                                                 {"SOFTMAX_ZERO", Transform::SoftmaxZero},
                                                 {"PROBIT", Transform::Probit}});
}

Value transformed(Value scores, Transform transform) {
  switch (transform) {
    case Transform::None: return scores;
    case Transform::Softmax: return wire(Softmax{1}, {scores});
    case Transform::Logistic: return apply(Fn::Sigmoid, {scores});
    case Transform::SoftmaxZero: return softmax_zero(scores);
    case Transform::Probit: break;
  }
  return probit(scores);
}

Value as_rows(Value x) {
  if (x.rank() != 1 && x.rank() != 2) {
    fail("the input must be a matrix or a vector, not ", x.shape());
  }
  return with_rank(x, 2);
}

Value matrix_attribute(const Importer& in, std::string_view name, int64_t rows) {
  const std::span<const float> values = in.list<float>(name);
  if (rows < 1 || values.empty() || std::ssize(values) % rows != 0) {
    fail("the ", values.size(), " values of ", quote(name), " do not make ", rows, " equal rows");
  }
  return in.constant(Tensor::copy(values, {rows, std::ssize(values) / rows}));
}

Value one_of(const Importer& in, std::initializer_list<std::string_view> names) {
  Values found;
  for (const std::string_view name : names) {
    if (!in.has(name)) continue;
    const Value list = name.ends_with("tensor") ? in.tensor(name)
                       : name.find("string") != std::string_view::npos
                           ? in.vector(in.get<Strings>(name))
                       : name.ends_with("floats") ? in.vector(in.get<Floats>(name))
                                                  : in.vector(in.get<Ints>(name));
    if (!list.fact().is_empty()) found.push_back(reshape(list, {product(list.shape())}));
  }
  if (found.size() != 1) fail("it needs exactly one of the attributes ", join(names, ", "));
  return found[0];
}

Value class_labels(const Importer& in) {
  return one_of(in, {"classlabels_strings", "classlabels_int64s", "classlabels_ints"});
}

Values classify(const Importer& in, Value scores) {
  return {best_label(in, scores), cast(transformed(scores, post_transform(in)), DType::F32)};
}

Value both_scores(const Importer& in, Value score, Lone meaning) {
  const Transform transform = post_transform(in);
  const auto pair = [&](float first, float second) {
    return cast(in.vector(Floats{first, second}), score.dtype());
  };
  Value both = score * pair(-1, 1);
  if (meaning == Lone::Chance && transform != Transform::Logistic) both = both + pair(1, 0);
  // Runtimes leave a lone score out of a softmax, and so files expect that.
  const bool applies = transform == Transform::Logistic || transform == Transform::Probit;
  return cast(applies ? transformed(both, transform) : both, DType::F32);
}

Value binary_label(const Importer& in, Value is_second) {
  return label_at(in, cast(is_second, DType::I64));
}

Value best_label(const Importer& in, Value scores) { return label_at(in, arg_max(scores, 1)); }

}  // namespace infer::onnx
