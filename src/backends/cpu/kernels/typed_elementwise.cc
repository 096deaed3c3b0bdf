#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/loops.h"

namespace infer::cpu {
namespace {

constexpr int64_t kChunkBytes = 4096;

struct Instruction {
  Loop loop;
  std::array<int, 3> operands;
};

bool broadcasts(const Site& site) {
  const Dims whole = site.op.infer(site.inputs)[0].shape;
  return std::ranges::any_of(
      site.inputs, [&](Value x) { return x.shape() != whole && product(x.shape()) != 1; });
}

/// An expression, with the type of each register.
struct Program {
  /// Nothing, if some function has no loop for its type.
  static std::optional<Program> of(const Site& site) {
    const auto expression = Expression::of(site.op);
    if (!expression) return std::nullopt;
    Program program;
    for (const Value& input : site.inputs) program.dtypes.push_back(input.dtype());
    for (const auto& [op, operands] : expression->code) {
      const DType from = program.dtypes[operands.back()];
      Instruction instruction{loop_of(op, from), {}};
      // Tiles are better at broadcasting rows and columns.
      const bool is_for_tiles =
          from == DType::F32 && function_of(op.fn).yields_bool && broadcasts(site);
      if (!instruction.loop || is_for_tiles) return std::nullopt;
      std::ranges::copy(operands, instruction.operands.begin());
      program.code.push_back(instruction);
      program.dtypes.push_back(op.result_type(from));
    }
    return program;
  }

  int64_t size(size_t number) const { return static_cast<int64_t>(size_of(dtypes[number])); }

  std::vector<Instruction> code;
  std::vector<DType> dtypes;
};

/// Copies `count` elements of a walk, from number `first` on, to lie side by side.
void collect(const RowWalk& walk, DType dtype, const std::byte* from, int64_t first, int64_t count,
             std::byte* to) {
  const auto size = static_cast<int64_t>(size_of(dtype));
  const int64_t width = walk.row_length();
  int64_t column = first % width;
  walk.for_rows(first / width, ceil_div(first + count, width), [&](const RowWalk::Offsets& at) {
    const int64_t run = std::min(width - column, count);
    copy_elements(dtype, run, to, 1, from + (at[0] + column * walk.step(0)) * size, walk.step(0));
    to += run * size;
    count -= run;
    column = 0;
  });
}

/// Element-wise work on integers, bools and float64, each in its own type, and casts. It runs the
/// whole expression on a chunk that stays in the cache.
class TypedElementwiseKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) { return Program::of(site).has_value(); }

  explicit TypedElementwiseKernel(const Site& site)
      : threads_(site.threads),
        program_(Program::of(site).value()),
        chunk_(kChunkBytes / int64_t(size_of(std::ranges::max(program_.dtypes, {}, size_of)))) {}

  std::string name() const override { return "chunks"; }
  /// A large transpose is quicker as a step of its own, which moves whole vectors.
  bool reads(int /*input*/, const Layout& layout) const override {
    const bool is_transposed = !layout.shape.empty() && layout.shape.back() != 1 &&
                               layout.strides.back() != 0 && layout.strides.back() != 1 &&
                               std::ranges::count(layout.strides, Dim(1)) > 0;
    return !is_transposed || product(layout.shape).hint() <= kChunkBytes;
  }

  Launch bind(const BoundOperands& operands) const override {
    std::vector<RowWalk> walks;
    for (const Strided& input : operands.inputs) {
      walks.push_back({operands.outputs[0], {broadcast_strides(input.shape, input.strides)}});
    }
    return {[this, walks, count = volume(operands.outputs[0])](const Frame& frame) {
      threads_.for_ranges(ceil_div(count, chunk_), kChunkBytes / 8,
                          [&](int64_t first, int64_t last, int) {
                            run(frame, walks, first * chunk_, std::min(count, last * chunk_));
                          });
    }};
  }

 private:
  void run(const Frame& frame, const std::vector<RowWalk>& walks, int64_t first,
           int64_t last) const {
    constexpr int kRegisters = Expression::kMostInputs + Expression::kMostInstructions;
    alignas(64) std::array<std::array<std::byte, kChunkBytes>, kRegisters> storage;
    std::array<std::byte*, kRegisters> registers{};
    const size_t result = program_.dtypes.size() - 1;
    for (size_t number = 0; number < result; ++number) registers[number] = storage[number].data();
    for (int64_t start = first; start < last; start += chunk_) {
      const int64_t count = std::min(chunk_, last - start);
      size_t number = 0;
      for (const RowWalk& walk : walks) {
        std::byte* const input = pointer(frame.inputs[number]);
        const bool is_uniform = walk.rows() == 1 && walk.step(0) == 0;
        const int64_t column = start % walk.row_length();
        if (walk.step(0) == 1 && column + count <= walk.row_length()) {
          const int64_t row = walk.rows() == 1 ? 0 : walk.offsets(start / walk.row_length())[0];
          registers[number] = input + (row + column) * program_.size(number);
        } else if (!is_uniform || start == first) {
          registers[number] = storage[number].data();
          collect(walk, program_.dtypes[number], input, start, count, registers[number]);
        }
        ++number;
      }
      registers[result] = pointer(frame.outputs[0]) + start * program_.size(result);
      for (const auto& [loop, from] : program_.code) {
        loop(registers[number], registers[from[0]], registers[from[1]], registers[from[2]], count);
        ++number;
      }
    }
  }

  Threads threads_;
  Program program_;
  int64_t chunk_;
};

}  // namespace

const KernelType kTypedElementwise = KernelType::of<TypedElementwiseKernel>();

}  // namespace infer::cpu
