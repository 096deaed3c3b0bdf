#include "backends/cpu/epilogue.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/host_memory.h"

namespace infer::cpu {
namespace {

std::vector<DType> input_types(Inputs operands) {
  std::vector<DType> types{DType::F32};
  for (const Value& operand : operands) types.push_back(operand.dtype());
  return types;
}

Dim row_count(const Dims& shape) { return product(std::span(shape).first(shape.size() - 1)); }

/// The instruction as a step on `running`, the register that holds the result so far.
std::optional<Epilogue::RegisterStep> as_register_step(const Expression::Instruction& instruction,
                                                       int running, Inputs operands) {
  const auto& [op, registers] = instruction;
  if ((op.fn == Fn::HardSwish || op.fn == Fn::Round) && registers[0] == running) {
    return {{op.fn, 0}};
  }
  if (registers.size() != 2 || std::ranges::count(registers, running) != 1) return std::nullopt;
  const int other = registers[0] + registers[1] - running;
  if (other == 0 || other > std::ssize(operands)) return std::nullopt;
  const bool is_bound = (op.fn == Fn::Min || op.fn == Fn::Max) &&
                        !std::isnan(operands[other - 1].uniform().value_or(NAN));
  if (op.fn == Fn::Add || op.fn == Fn::Mul || is_bound) return {{op.fn, other}};
  return std::nullopt;
}

}  // namespace

bool Epilogue::can_run(const Expression& expression, const Dims& result, Inputs operands,
                       bool may_store_bytes) {
  const auto fits = [&](Value operand) {
    const Dim rows = row_count(operand.shape());
    return operand.dtype() == DType::F32 && (rows == 1 || ask_equal(rows, row_count(result)));
  };
  if (!std::ranges::all_of(operands, fits) ||
      !TileProgram::can_run(expression, input_types(operands))) {
    return false;
  }
  return expression.final_cast().value_or(DType::F32) == DType::F32 ||
         (may_store_bytes && Epilogue(expression, operands, 0).stores_bytes());
}

Epilogue::Epilogue(const Expression& expression, Inputs operands, int first_input)
    : first_input_(first_input) {
  for (const Value& operand : operands) {
    spreads_.push_back({row_count(operand.shape()) != 1, operand.size(-1) != 1});
  }
  std::span<const Expression::Instruction> rest = expression.code;
  int running = 0;
  for (; !rest.empty(); rest = rest.subspan(1)) {
    const auto reads_running = [&](const auto& later) {
      return std::ranges::count(later.operands, running) > 0;
    };
    const auto step = as_register_step(rest[0], running, operands);
    if (!step || std::ranges::any_of(rest.subspan(1), reads_running)) break;
    running = expression.input_count + static_cast<int>(head_.size());
    head_.push_back(*step);
  }
  stores_bytes_ =
      rest.size() == 1 && expression.final_cast() == DType::U8 && rest[0].operands[0] == running;
  if (stores_bytes_) return;

  Expression tail{expression.input_count, {rest.begin(), rest.end()}};
  for (Expression::Instruction& instruction : tail.code) {
    for (int& operand : instruction.operands) {
      if (operand >= tail.input_count) {
        operand = operand == running ? 0 : operand - static_cast<int>(head_.size());
      }
    }
  }
  for (int operand = 1; operand < expression.input_count; ++operand) {
    const auto reads = [&](const auto& instruction) {
      return std::ranges::count(instruction.operands, operand) > 0;
    };
    if (std::ranges::none_of(rest, reads)) {
      overwritable_inputs_.push_back(first_input + operand - 1);
    }
  }
  tail_ = TileProgram(tail, input_types(operands));
}

BoundEpilogue::BoundEpilogue(const Epilogue& epilogue, const Frame& frame, int64_t columns)
    : epilogue_(epilogue) {
  for (size_t index = 0; index < epilogue.spreads_.size(); ++index) {
    const auto [by_row, by_column] = epilogue.spreads_[index];
    if (by_row && by_column) residual_ = index + 1;
    const int64_t row_length = by_column ? columns : 1;
    operands_[index + 1] = {pointer<float>(frame.inputs[epilogue.first_input_ + index]),
                            by_row ? row_length : 0, by_column ? 1 : 0};
  }
}

void BoundEpilogue::run_tail(const TileOut& part, int64_t row, int64_t column,
                             int64_t row_stride) const {
  std::array<Tile, Expression::kMostInputs> inputs;
  inputs[0] = {part.data, part.row_step, 1};
  for (size_t index = 1; index <= epilogue_.spreads_.size(); ++index) {
    inputs[index] = operands_[index].from(row, column, row_stride);
  }
  epilogue_.tail_.run(inputs.data(), part);
}

}  // namespace infer::cpu
