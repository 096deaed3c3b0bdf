#include "ops/forest.h"

#include <algorithm>
#include <cmath>

#include "core/job.h"
#include "ops/checks.h"

namespace infer {
namespace {

/// Takes away splits that have no parent for as long as there are any. Only a cycle stops that.
bool has_cycle(const std::vector<Forest::Split>& splits) {
  std::vector<int> parents(splits.size());
  for (const Forest::Split& split : splits) {
    for (const Forest::Branch child : {split.below, split.above}) {
      if (!Forest::is_leaf(child)) ++parents[child];
    }
  }
  std::vector<Forest::Branch> orphans;
  for (Forest::Branch split = 0; split < std::ssize(splits); ++split) {
    if (parents[split] == 0) orphans.push_back(split);
  }
  for (size_t next = 0; next < orphans.size(); ++next) {
    const Forest::Split& split = splits[orphans[next]];
    for (const Forest::Branch child : {split.below, split.above}) {
      if (!Forest::is_leaf(child) && --parents[child] == 0) orphans.push_back(child);
    }
  }
  return orphans.size() < splits.size();
}

}  // namespace

Forest::Branch Forest::Split::follow(double x) const {
  if (std::isnan(x)) return nan_goes_above ? above : below;
  return x > threshold || (x == threshold && ties_go_above) ? above : below;
}

void Forest::check() const {
  if (roots.empty()) fail("it has no trees");
  if (targets < 1) fail("it has ", targets, " targets");
  if (has_cycle(splits)) fail("the nodes of a tree form a cycle");
  for (const Vote& vote : votes) {
    if (vote.target < 0 || vote.target >= targets) {
      fail("a leaf votes for target ", vote.target, ", but there are ", targets);
    }
  }
}

Facts TreeEnsemble::infer(Inputs inputs) const {
  const Value x = inputs[0];
  require_float(x);
  if (x.rank() != 2) fail("the input must be a matrix, not ", x.shape());
  int64_t last = -1;
  for (const Forest::Split& split : forest->splits) last = std::max<int64_t>(last, split.feature);
  if (!ask_less(last, x.size(1))) {
    fail("the trees read feature ", last, ", but the input has ", x.size(1).hint(), " features");
  }
  return {{x.dtype(), {x.size(0), forest->targets}}};
}

void TreeEnsemble::evaluate(const Evaluation& call) const {
  const Tensor input = call.inputs[0].cast(DType::F64);
  const Tensor output = Tensor::zeros(DType::F64, call.outputs[0].shape());
  const Tensor voted = Tensor::zeros(DType::Bool, output.shape());
  const auto features = input.values<double>();
  const auto scores = output.mutable_values<double>();
  const auto has_vote = voted.mutable_values<bool>();
  for (int64_t row = 0; row < input.shape()[0]; ++row) {
    poll_cancellation();
    for (Forest::Branch at : forest->roots) {
      while (!Forest::is_leaf(at)) {
        const Forest::Split& split = forest->splits[at];
        at = split.follow(features[row * input.shape()[1] + split.feature]);
      }
      for (const auto& [target, weight] : forest->votes_of(at)) {
        const int64_t place = row * forest->targets + target;
        scores[place] = has_vote[place] ? combined(combine, scores[place], weight) : weight;
        has_vote[place] = true;
      }
    }
  }
  call.outputs[0].assign(output.cast(call.outputs[0].dtype()));
}

}  // namespace infer
