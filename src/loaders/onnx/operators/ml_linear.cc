#include <algorithm>

#include "loaders/onnx/ml/scores.h"
#include "loaders/onnx/operator_table.h"
#include "ops/concat.h"
#include "ops/couple_pairs.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/views.h"

// Linear models, and support vector machines, which are linear in their kernels.
namespace infer::onnx {
namespace {

Value examples(const Importer& in) { return cast(as_rows(in.input(0)), DType::F32); }
Value dots(Value x, Value rows) { return matmul(x, transpose_matrices(rows)); }
Value is_positive(Value x) { return apply(Fn::Less, {scalar_like(x, 0), x}); }

/// A list attribute that has a value for each column of some scores.
Value per_column(const Importer& in, std::string_view name, int64_t columns) {
  const Floats values = in.get<Floats>(name);
  if (std::ssize(values) != columns) {
    fail(quote(name), " has ", values.size(), " values, but needs ", columns);
  }
  return in.vector(values);
}

Value linear_scores(const Importer& in, int64_t targets) {
  const Value scores = dots(examples(in), matrix_attribute(in, "coefficients", targets));
  return in.list<float>("intercepts").empty() ? scores
                                              : scores + per_column(in, "intercepts", targets);
}

Values linear_regressor(Importer& in) {
  return {transformed(linear_scores(in, in.integer("targets", 1)), post_transform(in))};
}

Values linear_classifier(Importer& in) {
  const int64_t classes = ask_value(class_labels(in).size(0));
  const bool is_lone =
      classes == 2 && ask_equal(std::ssize(in.list<float>("coefficients")), examples(in).size(1));
  if (!is_lone) return classify(in, linear_scores(in, classes));
  const Value score = linear_scores(in, 1);
  return {binary_label(in, is_positive(score)), both_scores(in, score, Lone::Chance)};
}

Value squared_lengths(Value rows) { return reduce(Reduction::Sum, rows * rows, {1}); }

/// exp(-gamma |x - v|^2), with the square multiplied out. Its terms cancel, so they are taken from
/// the middle of the vectors, and in doubles if even then a float would lose the difference.
Value radial_kernel(Value x, Value vectors, double gamma) {
  constexpr double kLargestTerm = 100;
  const Value middle = reduce(Reduction::Mean, vectors, {0});
  const Value spread = reduce(Reduction::Max, squared_lengths(vectors - middle), {0});
  const DType dtype = gamma * pinned_numbers(spread)[0] > kLargestTerm ? DType::F64 : DType::F32;
  const Value a = cast(x, dtype) - cast(middle, dtype);
  const Value b = cast(vectors, dtype) - cast(middle, dtype);
  const Value distances =
      dots(a, b * -2) + transpose_matrices(squared_lengths(b)) + squared_lengths(a);
  return cast(exp(distances * -gamma), DType::F32);
}

/// The kernel of each example with each of `count` support vectors.
Value kernels(const Importer& in, int64_t count) {
  enum class Kind : std::uint8_t { Linear, Polynomial, Radial, Sigmoid };
  const Kind kind = in.choice<Kind>("kernel_type", {{"LINEAR", Kind::Linear},
                                                    {"POLY", Kind::Polynomial},
                                                    {"RBF", Kind::Radial},
                                                    {"SIGMOID", Kind::Sigmoid}});
  Floats parameters = in.find<Floats>("kernel_params").value_or(Floats());
  parameters.resize(3);
  const double gamma = parameters[0];
  const Value x = examples(in);
  const Value vectors = matrix_attribute(in, "support_vectors", count);
  const Value products = dots(x, vectors);  // It checks the width of the input for every kind.
  if (kind == Kind::Linear) return products;
  if (kind == Kind::Radial) return radial_kernel(x, vectors, gamma);
  const Value inner = products * gamma + parameters[1];
  return kind == Kind::Sigmoid ? apply(Fn::Tanh, {inner}) : apply(Fn::Pow, inner, parameters[2]);
}

Value first_rho(const Importer& in) { return slice(matrix_attribute(in, "rho", 1), 1, 0, 1); }

Values svm_regressor(Importer& in) {
  const int64_t count = in.integer("n_supports", 0);
  const Value features = count == 0 ? examples(in) : kernels(in, count);
  const Value score = dots(features, matrix_attribute(in, "coefficients", 1)) + first_rho(in);
  if (in.flag("one_class")) return {cast(is_positive(score), DType::F32) * 2 - 1};
  return {transformed(score, post_transform(in))};
}

/// Each class meets each other. Those meetings, class by class, are called sides.
struct Pairings {
  explicit Pairings(int64_t classes) : pairs(classes * (classes - 1)), is_second(pairs.size()) {
    for (int64_t i = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j) {
        const int64_t first = i * (classes - 1) + j - 1;
        const int64_t second = j * (classes - 1) + i;
        pairs[first] = pairs[second] = std::ssize(first_sides);
        is_second[second] = 1;
        first_sides.push_back(first);
        second_sides.push_back(second);
      }
    }
  }

  Ints first_sides;  ///< Of each pair.
  Ints second_sides;
  Ints pairs;  ///< Of each side.
  Floats is_second;
};

/// What each class's own support vectors add to each of its sides.
Value side_scores(const Importer& in, const Ints& counts) {
  const int64_t total = std::accumulate(counts.begin(), counts.end(), int64_t{0}, checked_add);
  const Value all = kernels(in, total);
  const Value coefficients = matrix_attribute(in, "coefficients", std::ssize(counts) - 1);
  if (coefficients.size(1) != total) {
    fail("\"coefficients\" does not have a column for each vector");
  }
  Values sides;
  int64_t first = 0;
  for (const int64_t count : counts) {
    sides.push_back(dots(slice(all, 1, first, count), slice(coefficients, 1, first, count)));
    first += count;
  }
  return concat(sides, 1);
}

Values svm_classifier(Importer& in) {
  const int64_t classes = ask_value(class_labels(in).size(0));
  const Ints counts = in.find<Ints>("vectors_per_class").value_or(Ints());
  if (std::ranges::all_of(counts, [](int64_t count) { return count == 0; })) {
    return classify(
        in, dots(examples(in), matrix_attribute(in, "coefficients", classes)) + first_rho(in));
  }
  if (std::ssize(counts) != classes || std::ranges::min(counts) < 0) {
    fail("\"vectors_per_class\" needs a count for each of the ", classes, " classes");
  }

  const int64_t pair_count = checked_mul(classes, classes - 1) / 2;
  const Value rho = per_column(in, "rho", pair_count);
  const Pairings pairings(classes);
  const Value sides = side_scores(in, counts);
  const Value scores = gather(sides, in.vector(pairings.first_sides), 1) +
                       gather(sides, in.vector(pairings.second_sides), 1) + rho;
  const Value first_wins = cast(is_positive(scores), DType::F32);
  const Value wins = apply(
      Fn::Abs, {gather(first_wins, in.vector(pairings.pairs), 1) - in.vector(pairings.is_second)});
  const Value votes =
      reduce(Reduction::Sum, reshape(wins, {wins.size(0), classes, classes - 1}), {2});
  const Value label = best_label(in, flatten(votes, 1));

  if (in.list<float>("prob_a").empty()) {
    return {label, classes == 2 ? both_scores(in, scores, Lone::Margin)
                                : transformed(scores, post_transform(in))};
  }
  const Value odds =
      scores * per_column(in, "prob_a", pair_count) + per_column(in, "prob_b", pair_count);
  const Value chances = clamp(apply(Fn::Sigmoid, {-odds}), 1e-7, 1 - 1e-7);
  return {label, transformed(wire(CouplePairs{classes}, {chances}), post_transform(in))};
}

}  // namespace

Operators ml_linear_operators() {
  return {
      {"LinearClassifier", 1, linear_classifier, kMlDomain},
      {"LinearRegressor", 1, linear_regressor, kMlDomain},
      {"SVMClassifier", 1, svm_classifier, kMlDomain},
      {"SVMRegressor", 1, svm_regressor, kMlDomain},
  };
}

}  // namespace infer::onnx
