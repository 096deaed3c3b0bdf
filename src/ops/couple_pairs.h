#pragma once

#include "ops/ranges.h"

namespace infer {

/// Turns the chance that the first class of each pair beats the second into the chance of each
/// class: rows x pairs becomes rows x classes. The pairs are (0, 1), (0, 2) and so on.
///
/// This is the second method of Wu, Lin and Weng (2004). It stops where LIBSVM does, well short of
/// convergence, since those are the probabilities that a model's author saw.
struct CouplePairs {
  static constexpr std::string_view kName = "CouplePairs";
  auto fields() const { return std::tie(classes); }
  Facts infer(Inputs inputs) const { return {{inputs[0].dtype(), {inputs[0].size(0), classes}}}; }
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;

  int64_t classes;
};

}  // namespace infer
