#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/rows.h"

namespace infer::cpu {
namespace {

/// Reduces neighbouring axes.
class ReduceKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<Reduce>();
    return op && site.is_f32() && op->axes == axis_range(op->axes.front(), op->axes.back() + 1);
  }

  explicit ReduceKernel(const Site& site) : threads_(site.threads), op_(*site.op.as<Reduce>()) {}

  std::string name() const override { return "rows"; }

  Launch bind(const BoundOperands& operands) const override {
    const int64_t outer = AroundAxis(operands.outputs[0], op_.axes.front()).outer;
    const int64_t inner = volume(operands.outputs[0]) / outer;
    const int64_t length = volume(operands.inputs[0].shape) / (outer * inner);
    return inner == 1 ? bind_rows(outer, length) : bind_columns(outer, length, inner);
  }

 private:
  Launch bind_rows(int64_t rows, int64_t length) const {
    return {[=, this](const Frame& frame) {
      threads_.for_ranges(rows, length + 16, [&](int64_t first, int64_t last, int) {
        for (int64_t row = first; row < last; ++row) {
          pointer<float>(frame.outputs[0])[row] =
              reduce_row(op_.kind, pointer<float>(frame.inputs[0]) + row * length, length) /
              divisor(length);
        }
      });
    }};
  }

  /// Tall planes are reduced a band of rows at a time, and then the bands together. So each thread
  /// reads the rows that it most likely wrote.
  Launch bind_columns(int64_t planes, int64_t length, int64_t columns) const {
    constexpr int64_t kStrip = 1024;
    const int64_t strips = ceil_div(columns, kStrip);
    const int64_t bands =
        std::clamp<int64_t>(length * std::min(columns, kStrip) / 8192, 1, ceil_div(length, 8));
    Scratch scratch;
    const Scratch::Part partials = scratch.add(bands > 1 ? planes * bands * columns : 0);
    // Reduces each of `parts` bands of each plane to one row.
    const auto reduce = [=, this](const float* from, int64_t rows, int64_t parts, float by,
                                  float* to) {
      threads_.for_ranges(planes * parts * strips, rows / parts * std::min(columns, kStrip),
                          [&](int64_t first, int64_t last, int) {
                            for (int64_t item = first; item < last; ++item) {
                              const int64_t band = item / strips;
                              const int64_t top = rows * band / parts;
                              const int64_t left = item % strips * kStrip;
                              reduce_columns(op_.kind, from + top * columns + left,
                                             rows * (band + 1) / parts - top, columns,
                                             std::min(kStrip, columns - left), by,
                                             to + band * columns + left);
                            }
                          });
    };
    const auto run = [=, by = divisor(length)](const Frame& frame) {
      const float* const x = pointer<float>(frame.inputs[0]);
      if (bands > 1) reduce(x, length, bands, 1, partials.in(frame));
      reduce(bands > 1 ? partials.in(frame) : x, bands > 1 ? bands : length, 1, by,
             pointer<float>(frame.outputs[0]));
    };
    return {run, scratch.bytes()};
  }

  float divisor(int64_t count) const {
    return op_.kind == Reduction::Mean ? static_cast<float>(count) : 1;
  }

  Threads threads_;
  Reduce op_;
};

}  // namespace

const KernelType kReduce = KernelType::of<ReduceKernel>();

}  // namespace infer::cpu
