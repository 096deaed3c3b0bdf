#pragma once

#include "backends/cpu/simd/tile.h"
#include "ops/fused.h"

namespace infer::cpu {

/// An expression that is run over a tile, which stays in the L1 cache: one instruction at a time,
/// or one chain of cheap ones.
class TileProgram {
 public:
  static constexpr int64_t kTileFloats = 1024;

  /// Whether floats can stand for everything that the instructions compute on.
  static bool can_run(const Expression& expression, const std::vector<DType>& inputs);

  TileProgram() = default;
  TileProgram(const Expression& expression, std::vector<DType> inputs);

  bool empty() const { return steps_.empty(); }
  /// `out` may be of any size, and may be one of the inputs.
  void run(const Tile* inputs, const TileOut& out) const;

 private:
  struct Step {
    Fn fn;
    std::array<int, 3> operands;  // Inputs, and after them temporaries.
    int temporary;
    bool is_chained = false;  // Whether it alone reads the step before, and can do so in registers.
  };

  /// Takes as many columns as it can through a chain, in registers. Returns how many.
  template <class Operand>
  static int64_t run_chain(std::span<const Step> chain, const Operand& operand, const TileOut& out);
  /// Whether the rows lie end to end, in the result and in all that is read.
  bool is_one_row(const Tile* inputs, const TileOut& out) const;
  /// `out` has at most `kTileFloats` elements.
  void run_tile(const Tile* inputs, const TileOut& out) const;

  int input_count_ = 0;
  std::vector<int> inputs_read_;
  std::vector<Step> steps_;
};

}  // namespace infer::cpu
