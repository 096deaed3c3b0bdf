#pragma once

#include "core/graph.h"

namespace infer {

/// Looks up positions of one axis of its first input. The axes of the second input, int64 indices,
/// take the place of that axis.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  auto fields() const { return std::tie(axis); }
  Facts infer(Inputs inputs) const;
  std::optional<AxisLinks> along(Inputs inputs, int result_axis) const;
  void evaluate(const Evaluation& call) const;
  Value gradient(const Backward& back) const;
  static bool moves(int input) { return input == 0; }

  int axis;
};

[[noreturn]] void fail_on_index(int64_t index, int64_t length);

/// A negative index counts from the end, and one that is out of range is an error.
inline int64_t checked_index(int64_t index, int64_t length) {
  if (static_cast<size_t>(index) < static_cast<size_t>(length)) {
    [[likely]] return index;
  }
  if (index < -length || index >= length) fail_on_index(index, length);
  return index + length;
}

/// Integers of any type, as int64.
Value as_indices(Value indices);

/// Takes any integer indices. A single known index becomes a view.
Value gather(Value x, Value indices, int axis);

}  // namespace infer
