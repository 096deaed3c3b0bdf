#include "ops/fused.h"

#include <numeric>

#include "ops/checks.h"

namespace infer {

std::optional<Expression> Expression::of(const Op& op) {
  if (const auto* fused = op.as<Fused>()) return fused->expression;
  const auto* single = op.as<Elementwise>();
  if (!single) return std::nullopt;
  std::vector<int> operands(function_of(single->fn).arity);
  std::iota(operands.begin(), operands.end(), 0);
  return Expression{static_cast<int>(operands.size()), {{*single, operands}}};
}

std::optional<DType> Expression::final_cast() const {
  return code.empty() ? std::nullopt : code.back().op.cast_to;
}

int Expression::append(const Expression& other, std::vector<int> registers) {
  for (Instruction instruction : other.code) {
    for (int& operand : instruction.operands) operand = registers[operand];
    code.push_back(std::move(instruction));
    registers.push_back(result());
  }
  return registers[other.result()];
}

Value Expression::wire_out(Inputs inputs) const {
  Values registers(inputs.begin(), inputs.end());
  for (const auto& [op, operands] : code) {
    Values arguments;
    for (const int operand : operands) arguments.push_back(registers[operand]);
    registers.push_back(wire(op, arguments));
  }
  return registers.back();
}

Facts Fused::infer(Inputs inputs) const {
  return {{dtype, broadcast_shape(inputs, inputs[0].rank())}};
}

Dim Fused::flops(Inputs /*inputs*/, const Facts& outputs) const {
  return product(outputs[0].shape) * std::ssize(expression.code);
}

Facts WithEpilogue::infer(Inputs inputs) const {
  Facts facts = core.infer(core_inputs(inputs));
  facts[0].dtype = epilogue.final_cast().value_or(facts[0].dtype);
  return facts;
}

Values WithEpilogue::decompose(Inputs inputs) const {
  const Inputs own = core_inputs(inputs);
  Values operands{wire(core, own)};
  operands.insert(operands.end(), inputs.begin() + std::ssize(own), inputs.end());
  return {wire(Fused{epilogue, infer(inputs)[0].dtype}, operands)};
}

std::optional<AxisLinks> WithEpilogue::along(Inputs inputs, int axis) const {
  auto links = core.along(core_inputs(inputs), axis);
  const auto others = lined_up(inputs.last(epilogue.input_count - 1), axis);
  if (!links || !others) return std::nullopt;
  links->insert(links->end(), others->begin(), others->end());
  return links;
}

Dim WithEpilogue::flops(Inputs inputs, const Facts& outputs) const {
  return core.flops(core_inputs(inputs), outputs) +
         product(outputs[0].shape) * std::ssize(epilogue.code);
}

}  // namespace infer
