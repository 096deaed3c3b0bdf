#include "core/op.h"

#include <algorithm>

#include "core/axis_change.h"
#include "core/graph.h"
#include "core/hash.h"

namespace infer {

std::optional<AxisLinks> lined_up(Inputs inputs, int axis) {
  AxisLinks links;
  Dim length = 1;
  for (const Value& input : inputs) {
    const Dim own = input.size(axis);
    if (length == 1) length = own;
    if (own != 1 && own != length) return std::nullopt;
    links.push_back(own == 1 ? std::nullopt : std::optional(axis));
  }
  return links;
}

std::optional<Op> Op::changed(const AxisChange& change) const {
  if (self_->is_pointwise) return *this;
  if (!self_->line_axis) return self_->changed(change);
  const auto position = change.position_of(*self_->line_axis);
  return position ? self_->with_line_axis(*position) : std::nullopt;
}

std::optional<AxisLinks> Op::along(Inputs inputs, int axis) const {
  const bool is_lined_up = self_->is_pointwise || self_->line_axis.value_or(axis) != axis;
  return is_lined_up ? lined_up(inputs, axis) : self_->along(inputs, axis);
}

bool Op::mentions_symbols() const { return std::ranges::any_of(fields(), &Dim::is_tied_to_graph); }

size_t Op::hash() const {
  size_t hash = std::hash<const void*>{}(type());
  for (const Dim& field : fields()) hash = combine_hashes(hash, field.hash());
  return hash;
}

}  // namespace infer
