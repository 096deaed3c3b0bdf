#include <algorithm>

#include "loaders/onnx/ml/forest_reader.h"
#include "loaders/onnx/ml/scores.h"
#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/elementwise.h"

namespace infer::onnx {
namespace {

/// In the order of TreeEnsemble's codes.
enum class Aggregate : std::uint8_t { Average, Sum, Min, Max };

Value scores_of(const Importer& in, Forest forest, Aggregate aggregate = Aggregate::Sum) {
  using Combine = TreeEnsemble::Combine;
  const Value x = as_rows(in.input(0));
  const auto trees = static_cast<double>(forest.roots.size());
  const TreeEnsemble op{std::make_shared<const Forest>(std::move(forest)),
                        aggregate == Aggregate::Min   ? Combine::Min
                        : aggregate == Aggregate::Max ? Combine::Max
                                                      : Combine::Sum};
  const Value scores = wire(op, {is_float(x.dtype()) ? at_least_f32(x) : cast(x, DType::F64)});
  return aggregate == Aggregate::Average ? scores / trees : scores;
}

Value plus_bases(const Importer& in, Value scores, bool is_lone = false) {
  std::vector<double> bases = precise_numbers(in, "base_values");
  if (bases.empty()) return scores;
  if (is_lone && bases.size() == 2) bases.pop_back();
  if (scores.size(1) != std::ssize(bases)) {
    fail("\"base_values\" has ", bases.size(), " values, but needs ", scores.size(1));
  }
  return scores + cast(in.vector(bases), scores.dtype());
}

Values classifier(Importer& in) {
  Forest forest = read_listed_forest(in, "class", ask_value(class_labels(in).size(0)));
  const auto all_votes = [&](auto test) { return std::ranges::all_of(forest.votes, test); };
  if (forest.targets != 2 || !all_votes([](Forest::Vote vote) { return vote.target == 0; })) {
    return classify(in, plus_bases(in, scores_of(in, std::move(forest))));
  }

  // Converters write a binary model's one score as votes for class 0, though it speaks for class 1.
  // Only the weights tell a forest's chances from a booster's margins.
  const bool is_chance = post_transform(in) != Transform::Logistic &&
                         all_votes([](Forest::Vote vote) { return vote.weight >= 0; });
  forest.targets = 1;
  const Value score = plus_bases(in, scores_of(in, std::move(forest)), true);
  return {binary_label(in, apply(Fn::Less, {scalar_like(score, is_chance ? 0.5 : 0), score})),
          both_scores(in, score, is_chance ? Lone::Chance : Lone::Margin)};
}

Values regressor(Importer& in) {
  const auto aggregate =
      in.choice<Aggregate>("aggregate_function", {{"SUM", Aggregate::Sum},
                                                  {"AVERAGE", Aggregate::Average},
                                                  {"MIN", Aggregate::Min},
                                                  {"MAX", Aggregate::Max}});
  const Value scores =
      scores_of(in, read_listed_forest(in, "target", in.integer("n_targets", 1)), aggregate);
  return {cast(transformed(plus_bases(in, scores), post_transform(in)), DType::F32)};
}

template <class Enum>
Enum coded(const Importer& in, std::string_view name, Enum fallback, Enum last) {
  const int64_t code = in.integer(name, static_cast<int64_t>(fallback));
  if (code < 0 || code > static_cast<int64_t>(last)) {
    fail("the attribute ", quote(name), " cannot be ", code);
  }
  return static_cast<Enum>(code);
}

Values ensemble(Importer& in) {
  require_float(in.input(0));
  const Aggregate aggregate = coded(in, "aggregate_function", Aggregate::Sum, Aggregate::Max);
  const Transform transform = coded(in, "post_transform", Transform::None, Transform::Probit);
  return {cast(transformed(scores_of(in, read_indexed_forest(in), aggregate), transform),
               in.input(0).dtype())};
}

}  // namespace

Operators ml_tree_operators() {
  return {
      {"TreeEnsemble", 5, ensemble, kMlDomain},
      {"TreeEnsembleClassifier", 1, classifier, kMlDomain},
      {"TreeEnsembleRegressor", 1, regressor, kMlDomain},
  };
}

}  // namespace infer::onnx
