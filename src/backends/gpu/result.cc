#include "backends/gpu/result.h"

#include "backends/gpu/numbers.h"

namespace infer::gpu {
namespace {

/// The expression without its first instruction, whose result takes the place of the first input.
/// Nothing, if a later one reads that input.
std::optional<Expression> without_first(Expression expression) {
  expression.code.erase(expression.code.begin());
  for (auto& instruction : expression.code) {
    for (int& operand : instruction.operands) {
      if (operand == 0) return std::nullopt;
      if (operand == expression.input_count) operand = 0;
      if (operand > expression.input_count) --operand;
    }
  }
  return expression;
}

bool is_bias(const Operand& operand, const Shape& shape) {
  return !shape.empty() && volume(operand.shape) == shape.back() &&
         operand.size(-1) == shape.back() && operand.is_dense();
}

/// The split that leaves one more instruction to the library.
std::optional<Result::Split> extended(Result::Split split) {
  auto& [ending, taken, rest] = split;
  if (rest.expression.code.empty() || ending.rectifies) return std::nullopt;
  const auto& [op, registers] = rest.expression.code[0];
  if (registers.size() != 2 || std::ranges::count(registers, 0) != 1) return std::nullopt;
  const Operand& other = rest.operands[registers[0] + registers[1] - 1];
  if (op.fn == Fn::Max && other.uniform == 0) {
    ending.rectifies = true;
  } else if (op.fn == Fn::Add && !ending.adds_bias && is_bias(other, rest.output.shape)) {
    ending.adds_bias = true;
    taken.insert(taken.begin(), other);
  } else if (op.fn == Fn::Add && !ending.adds_residual && other.shape == rest.output.shape &&
             other.is_dense()) {
    ending.adds_residual = true;
    taken.push_back(other);
  } else {
    return std::nullopt;
  }
  auto shorter = without_first(rest.expression);
  if (!shorter) return std::nullopt;
  rest.expression = *std::move(shorter);
  return split;
}

}  // namespace

bool can_compute(const Expression& expression, std::vector<DType> types, bool has_f64) {
  for (const auto& [op, operands] : expression.code) {
    const DType from = types[operands.back()];
    const DType to = types.emplace_back(op.result_type(from));
    // By way of float32, it would be rounded twice.
    if (from == DType::F64 && (to == DType::F16 || to == DType::BF16)) return false;
  }
  return std::ranges::all_of(
      types, [&](DType type) { return is_computable(type) && (has_f64 || type != DType::F64); });
}

void Result::define_store(Code& code) const {
  std::vector<DType> types;
  std::string statements = "{ const idx place = (position);";
  const auto assign = [&](DType type, const std::string& value) {
    statements += cat(" \\\n  const ", register_type(type), " r", types.size(), " = ", value, ';');
    types.push_back(type);
  };
  assign(dtype, rounded(dtype, "value"));
  for (const Operand& operand : operands) {
    assign(operand.dtype, code.element(operand.broadcast(output.shape), "place"));
  }
  for (const auto& [op, registers] : expression.code) {
    std::vector<std::string> names;
    for (const int number : registers) names.push_back(cat('r', number));
    const DType from = types[registers.back()];
    const DType to = op.result_type(from);
    if (may_fault(op.fn, from)) code.faults();
    assign(to, op.fn == Fn::Cast ? converted(from, to, names[0])
                                 : rounded(to, applied(op.fn, from, names)));
  }
  const std::string last = cat('r', expression.code.empty() ? 0 : expression.result());
  const std::string offset = code.offset("place", output.axes(0, output.rank()));
  code.define("STORE(position, value)",
              cat(statements, " \\\n  ", code.store(output, offset, last), "; }"));
}

std::vector<Result::Split> Result::splits() const {
  std::vector<Split> all{{{}, {}, *this}};
  while (auto next = extended(all.front())) all.insert(all.begin(), *std::move(next));
  return all;
}

}  // namespace infer::gpu
