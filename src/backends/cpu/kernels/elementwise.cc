#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/convert.h"
#include "ops/reduce.h"

namespace infer::cpu {
namespace {

constexpr int64_t kTileFloats = TileProgram::kTileFloats;

std::vector<DType> dtypes_of(Inputs inputs) {
  std::vector<DType> dtypes;
  for (const Value& input : inputs) dtypes.push_back(input.dtype());
  return dtypes;
}

/// A tile lies within a plane. If those are tiny, as in a rotary embedding, their rows come to
/// follow the longest axis instead.
RowWalk with_tall_planes(Shape shape, std::vector<Shape> strides) {
  RowWalk walk(shape, strides);
  const int64_t plane = walk.rows_in_plane() * walk.row_length();
  if (plane >= kTileFloats / 4 || walk.rows() == walk.rows_in_plane()) return walk;
  const auto longest = std::max_element(shape.begin(), shape.end() - 1) - shape.begin();
  if (shape[longest] * shape.back() <= plane || shape.back() == 1) return walk;
  const auto move = [&](Shape& axes) {
    std::rotate(axes.begin() + longest, axes.begin() + longest + 1, axes.end() - 1);
  };
  move(shape);
  std::ranges::for_each(strides, move);
  return {shape, strides};
}

class ElementwiseKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const auto expression = Expression::of(site.op);
    return expression && TileProgram::can_run(*expression, dtypes_of(site.inputs));
  }

  explicit ElementwiseKernel(const Site& site)
      : threads_(site.threads),
        dtypes_(dtypes_of(site.inputs)),
        program_(*Expression::of(site.op), dtypes_),
        output_(site.op.infer(site.inputs)[0]) {}

  std::string name() const override { return "tiles"; }

  bool reads(int /*input*/, const Layout& layout) const override {
    for (int axis = output_.rank(); axis-- > 0;) {
      if (output_.shape[axis] != 1) return layout.is_dense_along(axis) || layout.strides[axis] == 0;
    }
    return true;
  }

  /// Short rows are quicker to compute end to end, and then to copy.
  bool writes(const Layout& layout) const override {
    constexpr int64_t kShortestRow = 16;
    return output_.dtype == DType::F32 && layout.strides.back() == 1 &&
           layout.shape.back().hint() >= kShortestRow;
  }

  Launch bind(const BoundOperands& operands) const override {
    std::vector<Shape> strides;
    for (const Strided& input : operands.inputs) {
      strides.push_back(broadcast_strides(input.shape, input.strides));
    }
    strides.push_back(operands.result_strides);
    // Tiles of other types must be dense in the output.
    const RowWalk walk = output_.dtype == DType::F32
                             ? with_tall_planes(operands.outputs[0], strides)
                             : RowWalk(operands.outputs[0], strides);
    // Other types than float32 pass through buffers of one tile.
    const bool converts = output_.dtype != DType::F32 ||
                          std::ranges::count(dtypes_, DType::F32) < std::ssize(dtypes_);
    const int64_t floats = converts ? kTileFloats : 8 * kTileFloats;
    const int64_t width = std::min(walk.row_length(), floats);
    const int64_t length = walk.rows_in_plane();
    const int64_t across = ceil_div(walk.row_length(), width);
    const int64_t down = threads_.shareable(ceil_div(length, floats / width), length);
    const auto run = [=, this](const Frame& frame) {
      const int64_t tiles = walk.rows() / length * down * across;
      threads_.for_ranges(tiles, width * ceil_div(length, down),
                          [&](int64_t first, int64_t last, int) {
                            for (int64_t tile = first; tile < last; ++tile) {
                              const int64_t band = tile / across % down;
                              const int64_t top = even_share(length, band, down);
                              const int64_t left = tile % across * width;
                              run_tile(frame, walk, tile / across / down * length + top, left,
                                       even_share(length, band + 1, down) - top,
                                       std::min(width, walk.row_length() - left));
                            }
                          });
    };
    return {.run = run, .overwritable_inputs = axis_range(0, static_cast<int>(dtypes_.size()))};
  }

 private:
  void run_tile(const Frame& frame, const RowWalk& walk, int64_t row, int64_t column, int64_t rows,
                int64_t columns) const {
    alignas(64) std::array<std::array<float, kTileFloats>, Expression::kMostInputs + 1> converted;
    std::array<Tile, Expression::kMostInputs> tiles;
    const RowWalk::Offsets at = walk.offsets(row);
    for (int input = 0; input < std::ssize(dtypes_); ++input) {
      const DType dtype = dtypes_[input];
      const int64_t start = at[input] + column * walk.step(input);
      Tile& tile = tiles[input] = {pointer<float>(frame.inputs[input]), walk.row_step(input),
                                   walk.step(input)};
      if (dtype == DType::F32) {
        tile.data += start;
        continue;
      }
      const int64_t count = tile.column_step == 0 ? 1 : columns;
      for (int64_t r = 0; r < (tile.row_step == 0 ? 1 : rows); ++r) {
        to_floats(
            dtype,
            pointer(frame.inputs[input]) + (start + r * tile.row_step) * int64_t(size_of(dtype)),
            &converted[input][r * count], count);
      }
      tile = {converted[input].data(), tile.row_step == 0 ? 0 : count, tile.column_step};
    }
    const int result = static_cast<int>(dtypes_.size());
    const int64_t start = at[result] + column;
    if (output_.dtype == DType::F32) {
      program_.run(tiles.data(), {pointer<float>(frame.outputs[0]) + start, walk.row_step(result),
                                  rows, columns});
    } else {
      // A tile is whole rows or part of one, so it is dense in a contiguous output.
      program_.run(tiles.data(), {converted.back().data(), columns, rows, columns});
      from_floats(converted.back().data(), output_.dtype,
                  pointer(frame.outputs[0]) + start * size_of(output_.dtype), rows * columns);
    }
  }

  Threads threads_;
  std::vector<DType> dtypes_;
  TileProgram program_;
  Fact output_;
};

}  // namespace

const KernelType kElementwise = KernelType::of<ElementwiseKernel>();

}  // namespace infer::cpu
