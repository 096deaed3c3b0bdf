#include "backends/cpu/tile_program.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace infer::cpu {
namespace {

bool is_native(DType dtype) { return dtype == DType::F32 || dtype == DType::Bool; }

DType result_type(const Expression::Instruction& instruction, const std::vector<DType>& types) {
  const auto& [op, operands] = instruction;
  return op.result_type(types[operands.back()]);
}

/// The same work on floats. There a cast does nothing, unless it is to bool.
Expression without_casts(const Expression& expression, std::vector<DType> types) {
  Expression plain{expression.input_count};
  std::vector<int> renamed(expression.input_count);
  std::iota(renamed.begin(), renamed.end(), 0);
  for (Expression::Instruction instruction : expression.code) {
    const DType to = types.emplace_back(result_type(instruction, types));
    for (int& operand : instruction.operands) operand = renamed[operand];
    if (instruction.op.fn != Fn::Cast) {
      plain.code.push_back(instruction);
    } else if (to == DType::Bool) {
      plain.code.push_back({{Fn::Not}, instruction.operands});
      plain.code.push_back({{Fn::Not}, {plain.result()}});
    } else {
      renamed.push_back(instruction.operands[0]);
      continue;
    }
    renamed.push_back(plain.result());
  }
  // Something must write the result.
  if (!expression.code.empty() && (plain.code.empty() || renamed.back() != plain.result())) {
    plain.code.push_back({{Fn::Cast}, {renamed.back()}});
  }
  return plain;
}

}  // namespace

bool TileProgram::can_run(const Expression& expression, const std::vector<DType>& inputs) {
  std::vector<DType> types = inputs;
  for (const Expression::Instruction& instruction : expression.code) {
    const DType from = types[instruction.operands.back()];
    const DType to = types.emplace_back(result_type(instruction, types));
    const Fn fn = instruction.op.fn;
    // Other types are converted as tiles are loaded and stored, so only a cast may touch them.
    const bool loads = instruction.operands.back() < expression.input_count && to == DType::F32;
    const bool stores = &instruction == &expression.code.back() && is_native(from);
    if (!(is_native(from) && is_native(to)) && !(fn == Fn::Cast && (loads || stores))) return false;
    if (from == DType::Bool && !keeps_bools(fn)) return false;
  }
  return true;
}

TileProgram::TileProgram(const Expression& expression, std::vector<DType> inputs)
    : input_count_(expression.input_count) {
  const Expression plain = without_casts(expression, std::move(inputs));
  const int count = static_cast<int>(plain.code.size());
  std::vector<int> last_read(plain.result() + 1);
  for (int index = 0; index < count; ++index) {
    for (const int operand : plain.code[index].operands) {
      last_read[operand] = index;
      if (operand < input_count_) inputs_read_.push_back(operand);
    }
  }
  // Temporaries are reused as soon as they are dead, so that few cache lines are touched.
  std::vector<int> place(input_count_);
  std::iota(place.begin(), place.end(), 0);
  std::vector<int> busy_until;
  for (int index = 0; index < count; ++index) {
    auto [op, operands] = plain.code[index];
    const int previous = input_count_ + index - 1;
    if (index > 0 && function_of(op.fn).commutes && operands[1] == previous) {
      std::swap(operands[0], operands[1]);
    }
    const auto free = std::ranges::find_if(busy_until, [&](int until) { return until <= index; });
    Step step{op.fn, {}, static_cast<int>(free - busy_until.begin())};
    if (free == busy_until.end()) busy_until.emplace_back();
    busy_until[step.temporary] = last_read[input_count_ + index];
    std::ranges::transform(operands, step.operands.begin(),
                           [&](int operand) { return place[operand]; });
    step.is_chained = index > 0 && Link::can_be(op.fn) && Link::can_be(steps_.back().fn) &&
                      operands[0] == previous && last_read[previous] == index &&
                      std::ranges::count(operands, previous) == 1;
    place.push_back(input_count_ + step.temporary);
    steps_.push_back(step);
  }
}

template <class Operand>
int64_t TileProgram::run_chain(std::span<const Step> chain, const Operand& operand,
                               const TileOut& out) {
  if (chain.size() == 1) return 0;
  std::array<Link, Expression::kMostInstructions> links;
  std::ranges::transform(chain, links.begin(), [&](const Step& step) {
    return Link{step.fn, operand(step.operands[1])};
  });
  return apply_chain(operand(chain[0].operands[0]), {links.data(), chain.size()}, out);
}

bool TileProgram::is_one_row(const Tile* inputs, const TileOut& out) const {
  const auto continues = [&](int input) {
    return inputs[input].row_step == inputs[input].column_step * out.columns;
  };
  return out.row_step == out.columns && std::ranges::all_of(inputs_read_, continues);
}

void TileProgram::run(const Tile* inputs, const TileOut& out) const {
  if (out.rows > 1 && is_one_row(inputs, out)) {
    return run(inputs, {out.data, 0, 1, out.rows * out.columns});
  }
  // What needs no temporaries need not be cut into tiles.
  if (steps_.size() == 1 || out.rows * out.columns <= kTileFloats) return run_tile(inputs, out);
  const bool is_one_chain =
      std::all_of(steps_.begin() + 1, steps_.end(), std::mem_fn(&Step::is_chained));
  const int64_t done =
      is_one_chain ? run_chain(steps_, [&](int place) { return inputs[place]; }, out) : 0;
  if (done == out.columns) return;
  std::array<Tile, Expression::kMostInputs> parts;
  const int64_t width = std::min(out.columns - done, kTileFloats);
  const int64_t height = kTileFloats / width;
  for (int64_t top = 0; top < out.rows; top += height) {
    for (int64_t left = done; left < out.columns; left += width) {
      for (int input = 0; input < input_count_; ++input) {
        parts[input] = inputs[input].from(top, left);
      }
      run_tile(parts.data(),
               {out.data + top * out.row_step + left, out.row_step,
                std::min(height, out.rows - top), std::min(width, out.columns - left)});
    }
  }
}

void TileProgram::run_tile(const Tile* inputs, const TileOut& out) const {
  alignas(64) std::array<std::array<float, kTileFloats>, Expression::kMostInstructions> temporaries;
  const auto operand = [&](int place) {
    return place < input_count_ ? inputs[place]
                                : Tile{temporaries[place - input_count_].data(), out.columns, 1};
  };
  const auto result = [&](const Step& step) {
    if (&step == &steps_.back()) return out;
    return TileOut{temporaries[step.temporary].data(), out.columns, out.rows, out.columns};
  };
  for (auto first = steps_.begin(); first != steps_.end();) {
    const std::span chain(
        first, std::find_if_not(first + 1, steps_.end(), std::mem_fn(&Step::is_chained)));
    first += std::ssize(chain);
    const int64_t done = run_chain(chain, operand, result(chain.back()));
    if (done == out.columns) continue;
    for (const Step& step : chain) {
      std::array<Tile, 3> operands;
      std::ranges::transform(step.operands, operands.begin(),
                             [&](int place) { return operand(place).from(0, done); });
      const TileOut whole = result(step);
      apply_to_tile(step.fn, operands.data(),
                    {whole.data + done, whole.row_step, whole.rows, whole.columns - done});
    }
  }
}

}  // namespace infer::cpu
