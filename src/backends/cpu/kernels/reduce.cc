#include "backends/cpu/kernel_table.h"
#include "backends/cpu/preferences.h"
#include "backends/cpu/simd/reductions.h"

namespace infer::cpu {
namespace {

/// Reduces neighbouring axes.
class ReduceKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<Reduce>();
    return op && op->axes == axis_range(op->axes.front(), op->axes.back() + 1) &&
           site.inputs[0].dtype() == reducing_type(op->kind, site.inputs[0].dtype()) &&
           !site.inputs[0].fact().is_empty();
  }

  explicit ReduceKernel(const Site& site)
      : threads_(site.threads),
        op_(*site.op.as<Reduce>()),
        dtype_(site.inputs[0].dtype()),
        size_(static_cast<int64_t>(size_of(dtype_))) {}

  std::string name() const override { return "rows"; }

  Launch bind(const BoundOperands& operands) const override {
    const int64_t outer = AroundAxis(operands.outputs[0], op_.axes.front()).outer;
    const int64_t inner = volume(operands.outputs[0]) / outer;
    const int64_t length = volume(operands.inputs[0].shape) / (outer * inner);
    const Reducer reducer{op_.kind, dtype_, op_.kind == Reduction::Mean ? length : 1};
    return inner == 1 ? bind_rows(reducer, outer, length)
                      : bind_columns(reducer, outer, length, inner);
  }

 private:
  Launch bind_rows(const Reducer& reducer, int64_t rows, int64_t length) const {
    return {[=, this](const Frame& frame) {
      threads_.for_ranges(rows, length + 8, [&](int64_t first, int64_t last, int) {
        reduce_rows(reducer, pointer(frame.inputs[0]) + first * length * size_, last - first,
                    length, pointer(frame.outputs[0]) + first * size_);
      });
    }};
  }

  /// Tall planes are reduced a band of rows at a time, and then the bands together. So each thread
  /// reads the rows that it most likely wrote.
  Launch bind_columns(const Reducer& reducer, int64_t planes, int64_t length,
                      int64_t columns) const {
    constexpr int64_t kStrip = 1024;
    const int64_t strips = ceil_div(columns, kStrip);
    const int64_t bands =
        std::clamp<int64_t>(length * std::min(columns, kStrip) / 8192, 1, ceil_div(length, 8));
    Scratch scratch;
    const Scratch::Part partials =
        scratch.add(bands > 1 ? ceil_div(planes * bands * columns * size_, sizeof(float)) : 0);
    // Reduces each of `parts` bands of each plane to one row.
    const auto reduce = [=, this](const Reducer& how, const void* from, int64_t rows, int64_t parts,
                                  void* to) {
      const auto reduce_strip = [&](int64_t band, int64_t left) {
        const int64_t top = rows * band / parts;
        reduce_columns(how, static_cast<const std::byte*>(from) + (top * columns + left) * size_,
                       rows * (band + 1) / parts - top, columns, std::min(kStrip, columns - left),
                       static_cast<std::byte*>(to) + (band * columns + left) * size_);
      };
      threads_.for_ranges(planes * parts * strips, rows / parts * std::min(columns, kStrip),
                          [&](int64_t first, int64_t last, int) {
                            for (int64_t item = first; item < last; ++item) {
                              reduce_strip(item / strips, item % strips * kStrip);
                            }
                          });
    };
    const auto run = [=](const Frame& frame) {
      const void* const x = pointer(frame.inputs[0]);
      if (bands == 1) return reduce(reducer, x, length, 1, pointer(frame.outputs[0]));
      reduce({reducer.kind, reducer.dtype}, x, length, bands, partials.in(frame));
      reduce(reducer, partials.in(frame), bands, 1, pointer(frame.outputs[0]));
    };
    return {run, scratch.bytes()};
  }

  Threads threads_;
  Reduce op_;
  DType dtype_;
  int64_t size_;
};

}  // namespace

const KernelType kReduce = KernelType::of<ReduceKernel>();

}  // namespace infer::cpu
