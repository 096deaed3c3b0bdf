#include "core/permutation.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace infer {
namespace {

std::vector<int> all_axes(int rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

Permutation::Permutation(std::vector<int> order) : order_(std::move(order)) {
  for (int axis = 0; axis < rank(); ++axis) {
    if (position_of(axis) == rank()) fail("[", join(order_, ", "), "] is not an order of axes");
  }
}

Permutation Permutation::identity(int rank) { return Permutation(all_axes(rank)); }

Permutation Permutation::move(int rank, int from, int to) {
  if (from < 0) from += rank;
  if (to < 0) to += rank;
  std::vector<int> order = all_axes(rank);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return Permutation(std::move(order));
}

bool Permutation::is_identity() const { return std::ranges::is_sorted(order_); }

int Permutation::position_of(int axis) const {
  return static_cast<int>(std::ranges::find(order_, axis) - order_.begin());
}

Permutation Permutation::inverse() const {
  std::vector<int> order(order_.size());
  for (int axis = 0; axis < rank(); ++axis) order[order_[axis]] = axis;
  return Permutation(std::move(order));
}

}  // namespace infer
