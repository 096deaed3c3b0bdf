#pragma once

#include <optional>
#include <vector>

#include "core/dim.h"
#include "core/permutation.h"

namespace infer {

/// A rearrangement of a tensor's axes, as einops writes one: `b (h d) s -> b s h d`. The axes are
/// cut into factors, which are dealt out to the new axes. So it can add, remove, move, merge and
/// split axes, and do several of those at once.
class AxisChange {
 public:
  /// A transpose.
  AxisChange(const Dims& shape, const Permutation& order);
  /// Nothing, if the shapes are empty or have no factors in common, as 6x4 and 4x6 have not.
  static std::optional<AxisChange> reshape(const Dims& from, const Dims& to);

  const Dims& from() const { return from_; }
  const Dims& to() const { return to_; }
  /// Where an axis ends up, if it is neither split, merged nor removed.
  std::optional<int> position_of(int axis) const;
  /// The new axes that hold any part of these, in ascending order.
  std::vector<int> positions_of(const std::vector<int>& axes) const;
  /// Whether the elements change their order.
  bool reorders() const;
  bool does_nothing() const { return from_ == to_ && !reorders(); }

  /// The same change of a tensor whose axes line up with this one's. An axis that stays whole may
  /// have any size. Axes that are split or merged must have the same sizes, or all broadcast.
  std::optional<AxisChange> fitted(const Dims& shape) const;
  AxisChange inverse() const;
  /// Nothing, if the two cut an axis in ways that do not fit together.
  std::optional<AxisChange> then(const AxisChange& next) const;
  /// The change of this one's result that puts its elements back in their first order, and splits
  /// no more axes than that takes.
  AxisChange undoing_order() const;

  /// The change is a reshape to `shape`, a transpose, and a reshape to `to()`.
  struct Steps {
    Dims shape;
    Permutation order;
  };
  Steps steps() const;

  bool operator==(const AxisChange&) const = default;

 private:
  struct Factor {
    Dim size;
    int from;   ///< The old axis that it is part of.
    int to;     ///< The new one.
    int place;  ///< Orders the factors of one new axis.

    bool operator==(const Factor&) const = default;
  };
  using Factors = SmallVector<Factor, 5>;

  /// Numbers the places of the factors, which are in their old order.
  AxisChange(Dims from, Dims to, Factors factors);
  /// From factors that are longer than 1. It joins those that stay together, and pairs up the old
  /// and new axes of size 1.
  static AxisChange of_long_factors(const Dims& from, const Dims& to, const Factors& factors);
  bool is_whole(const Factor& factor) const;

  Dims from_;
  Dims to_;
  /// In their old order, with `place` counting through the new. An axis of size 1 has none if it is
  /// added or removed.
  Factors factors_;
};

}  // namespace infer
