#pragma once

#include <vector>

namespace infer {

/// A new order for axes: axis `i` of the result is axis `order[i]` of the original.
class Permutation {
 public:
  /// Throws unless each axis appears once.
  explicit Permutation(std::vector<int> order);
  static Permutation identity(int rank);
  /// Takes one axis out and puts it at position `to`. Negative axes count from the end.
  static Permutation move(int rank, int from, int to);

  int rank() const { return static_cast<int>(order_.size()); }
  const std::vector<int>& order() const { return order_; }
  bool is_identity() const;
  /// Where an axis of the original ends up.
  int position_of(int axis) const;
  Permutation inverse() const;
  /// This permutation followed by `next`.
  Permutation then(const Permutation& next) const { return Permutation(next(order_)); }

  /// Reorders anything that has one entry for each axis.
  template <class List>
  List operator()(const List& per_axis) const {
    List result;
    result.reserve(order_.size());
    for (const int axis : order_) result.push_back(per_axis[axis]);
    return result;
  }

  const std::vector<int>& fields() const { return order_; }
  auto operator<=>(const Permutation&) const = default;

 private:
  std::vector<int> order_;
};

}  // namespace infer
