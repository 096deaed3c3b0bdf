#pragma once

#include "core/graph.h"

namespace infer {

/// Groups the equal rows of a matrix of strings, or of numbers of a machine type. All NaNs are
/// equal. The results are int64, and the first three have an element for each row:
///
///     the first row of each group, then zeros
///     the group of each row
///     the size of each group, then zeros
///     the number of groups
struct Distinct {
  static constexpr std::string_view kName = "Distinct";
  auto fields() const { return std::tie(ascending); }
  static Facts infer(Inputs inputs);
  void evaluate(const Evaluation& call) const;

  bool ascending;  ///< If not, groups are in the order in which they first appear.
};

}  // namespace infer
