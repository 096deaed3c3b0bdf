#include "backends/cpu/tile_program.h"

#include <algorithm>
#include <numeric>

namespace infer::cpu {
namespace {

bool is_native(DType dtype) { return dtype == DType::F32 || dtype == DType::Bool; }

DType result_type(const Expression::Instruction& instruction, const std::vector<DType>& types) {
  const auto& [op, operands] = instruction;
  return op.result_type(types[operands.back()]);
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
  std::vector<DType> types = std::move(inputs);
  std::vector<int> last_read(expression.result() + 1);
  for (int index = 0; index < std::ssize(expression.code); ++index) {
    for (const int operand : expression.code[index].operands) last_read[operand] = index;
  }
  // Temporaries are reused as soon as they are dead, so that few cache lines are touched.
  std::vector<int> place(input_count_);
  std::iota(place.begin(), place.end(), 0);
  std::vector<int> busy_until;
  for (int index = 0; index < std::ssize(expression.code); ++index) {
    const Expression::Instruction& instruction = expression.code[index];
    const auto free = std::ranges::find_if(busy_until, [&](int until) { return until <= index; });
    Step step{instruction.op.fn, {}, static_cast<int>(free - busy_until.begin())};
    if (free == busy_until.end()) busy_until.emplace_back();
    busy_until[step.temporary] = last_read[input_count_ + index];
    std::ranges::transform(instruction.operands, step.operands.begin(),
                           [&](int operand) { return place[operand]; });
    place.push_back(input_count_ + step.temporary);
    if (types.emplace_back(result_type(instruction, types)) == DType::Bool && step.fn == Fn::Cast) {
      steps_.push_back({Fn::Not, step.operands, step.temporary});
      step = {Fn::Not, {place.back()}, step.temporary};
    }
    steps_.push_back(step);
  }
}

void TileProgram::run(const Tile* inputs, const TileOut& out) const {
  alignas(64) std::array<std::array<float, kTileFloats>, Expression::kMostInstructions> temporaries;
  for (const Step& step : steps_) {
    std::array<Tile, 3> operands;
    std::ranges::transform(step.operands, operands.begin(), [&](int place) {
      return place < input_count_ ? inputs[place]
                                  : Tile{temporaries[place - input_count_].data(), out.columns, 1};
    });
    const TileOut temporary{temporaries[step.temporary].data(), out.columns, out.rows, out.columns};
    apply_to_tile(step.fn, operands.data(), &step == &steps_.back() ? out : temporary);
  }
}

}  // namespace infer::cpu
