#pragma once

#include "backends/cpu/tile_program.h"
#include "backends/device.h"

namespace infer::cpu {

/// What a kernel does to its result, a matrix, on the way out. The leading instructions, as far as
/// they are cheap and form a chain, are done in registers; the rest on the tile just stored.
class Epilogue {
 public:
  struct RegisterStep {
    Fn fn;  ///< Add, Mul, Min, Max, Round or HardSwish.
    int operand;
  };

  /// Whether each operand is a scalar, a row, a column or a whole matrix, when all the axes of
  /// `result` but the last count as rows. The result is float32, or else bytes that are
  /// made wholly in registers.
  static bool can_run(const Expression& expression, const Dims& result, Inputs operands,
                      bool may_store_bytes);

  Epilogue() = default;
  /// `operands` are the last inputs of the node, from number `first_input` on.
  Epilogue(const Expression& expression, Inputs operands, int first_input);

  /// Whether it ends in a cast to uint8.
  bool stores_bytes() const { return stores_bytes_; }
  /// The node's inputs that are read only in registers, before the same element is stored.
  const std::vector<int>& overwritable_inputs() const { return overwritable_inputs_; }

 private:
  friend class BoundEpilogue;

  struct Spread {
    bool varies_by_row;
    bool varies_by_column;
  };

  std::vector<RegisterStep> head_;
  TileProgram tail_;
  std::vector<Spread> spreads_;
  int first_input_ = 0;
  bool stores_bytes_ = false;
  std::vector<int> overwritable_inputs_;
};

/// An epilogue with the operands of one run.
class BoundEpilogue {
 public:
  BoundEpilogue(const Epilogue& epilogue, const Frame& frame, int64_t columns);

  std::span<const Epilogue::RegisterStep> head() const { return epilogue_.head_; }
  const Tile& operand(int number) const { return operands_[number]; }

  std::span<const Tile> operands() const {
    return std::span(operands_).subspan(1, epilogue_.spreads_.size());
  }

  /// An operand as large as the result, which is worth fetching early. Null if there is none.
  const Tile* residual() const { return residual_ > 0 ? &operands_[residual_] : nullptr; }

  bool has_tail() const { return !epilogue_.tail_.empty(); }
  /// Finishes the part of the result that starts at this row and column, in place.
  void run_tail(const TileOut& part, int64_t row, int64_t column, int64_t row_stride = 1) const;

 private:
  const Epilogue& epilogue_;
  size_t residual_ = 0;
  std::array<Tile, Expression::kMostInputs> operands_;  // The result itself is number 0.
};

}  // namespace infer::cpu
