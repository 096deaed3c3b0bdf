#pragma once

#include "ops/elementwise.h"

namespace infer {

/// Element-wise work as a straight-line program, for a device to run without storing what lies
/// between. Registers are numbered: first the inputs, then each instruction's result. The last one
/// is the result of the whole.
struct Expression {
  static constexpr int kMostInputs = 12;
  static constexpr int kMostInstructions = 24;

  struct Instruction {
    auto fields() const { return std::tie(op, operands); }

    Elementwise op;
    std::vector<int> operands;
  };

  /// The expression of an `Elementwise` or a `Fused`.
  static std::optional<Expression> of(const Op& op);

  auto fields() const { return std::tie(input_count, code); }
  int result() const { return input_count + static_cast<int>(code.size()) - 1; }
  /// The type that its last instruction casts to, if that is a cast.
  std::optional<DType> final_cast() const;
  /// Appends `other`, reading its inputs from these registers. Returns the register of its result.
  int append(const Expression& other, std::vector<int> registers);
  /// Wires an `Elementwise` for each instruction.
  Value wire_out(Inputs inputs) const;

  int input_count = 0;
  std::vector<Instruction> code;
};

/// A chain of element-wise operators.
struct Fused {
  static constexpr std::string_view kName = "Fused";
  static constexpr bool kIsPointwise = true;
  auto fields() const { return std::tie(expression, dtype); }
  Facts infer(Inputs inputs) const;
  Values decompose(Inputs inputs) const { return {expression.wire_out(inputs)}; }
  Dim flops(Inputs inputs, const Facts& outputs) const;

  Expression expression;
  DType dtype;
};

/// An operator whose result goes through an expression, as its first input, before it is stored.
/// The node's inputs are the operator's, then the rest of the expression's. The result keeps its
/// shape, and its type unless the expression ends in a cast.
struct WithEpilogue {
  static constexpr std::string_view kName = "WithEpilogue";
  auto fields() const { return std::tie(core, epilogue); }
  std::string_view name() const { return core.name(); }
  Facts infer(Inputs inputs) const;
  std::optional<AxisLinks> along(Inputs inputs, int axis) const;
  Values decompose(Inputs inputs) const;
  Dim flops(Inputs inputs, const Facts& outputs) const;

  Inputs core_inputs(Inputs all) const { return all.first(all.size() + 1 - epilogue.input_count); }

  Op core;
  Expression epilogue;
};

}  // namespace infer
