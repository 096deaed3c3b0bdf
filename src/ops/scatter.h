#pragma once

#include "ops/ranges.h"
#include "ops/reduce.h"

// Operators that pair each element of an int64 tensor of indices with one of the data: the element
// in the same place, but at that index on `axis`. The two have one rank. Indices are checked.
namespace infer {

/// Reads those elements. The inputs are the data and the indices.
struct GatherElements {
  static constexpr std::string_view kName = "GatherElements";
  static constexpr bool kIsLinewise = true;
  static constexpr bool kReadsStrides = true;
  auto fields() const { return std::tie(axis); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;
  Value gradient(const Backward& back) const;
  static bool moves(int input) { return input == 0; }

  int axis;
};

/// Writes them, in a copy of the data. The third input holds an update for each index. Updates to
/// one element apply in order.
struct Scatter {
  static constexpr std::string_view kName = "Scatter";
  static constexpr bool kReadsStrides = true;
  auto fields() const { return std::tie(axis, reduction); }
  Facts infer(Inputs inputs) const;
  std::optional<Op> changed(const AxisChange& change) const;
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;
  Value gradient(const Backward& back) const;
  bool moves(int input) const { return input != 1 && !reduction; }

  int axis;
  std::optional<Reduction> reduction = {};  ///< Without one, an update replaces the element.
};

/// Turns the coordinates on the last axis of its input into row-major positions in `shape`.
struct FlatIndex {
  static constexpr std::string_view kName = "FlatIndex";
  auto fields() const { return std::tie(shape); }
  static Facts infer(Inputs inputs);
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;

  Dims shape;
};

// These take indices of any integer type.
Value gather_elements(Value x, Value indices, int axis);
Value scatter(Value x, Value indices, Value updates, int axis,
              std::optional<Reduction> reduction = {});
/// Scatters whole slices of an axis, at a vector of indices.
Value scatter_slices(Value x, Value indices, Value updates, int axis,
                     std::optional<Reduction> reduction = {});
Value flat_index(Value coordinates, Dims shape);

}  // namespace infer
