#pragma once

#include "ops/ranges.h"

namespace infer {

/// Non-maximum suppression: for each image and class, takes boxes by descending score, passing over
/// those that overlap one already taken. All inputs are float32.
///
///     boxes        batch x boxes x 4             two opposite corners
///     scores       batch x classes x boxes
///     overlap      scalar                        the most intersection over union that is allowed
///     least score  scalar                        optional; a score must exceed it
///
/// The results are int64: a table of batch, class and box, with room for all that could be taken,
/// and how many of its rows were written.
struct Suppress {
  static constexpr std::string_view kName = "NonMaxSuppression";
  auto fields() const { return std::tie(most); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;

  Dim most;  ///< For each image and class.
};

}  // namespace infer
