#include "ops/resize.h"

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/result_rows.h"
#include "backends/cpu/simd/resample.h"
#include "core/element_type.h"

namespace infer::cpu {
namespace {

/// A `Resampling`, laid out for vectors.
class TapTable {
 public:
  TapTable(const Resampling& table, int64_t length)
      : sources_(Tensor::uninitialized(DType::I32, {table.taps, round_up(length, lanes())})),
        weights_(Tensor::uninitialized(DType::F32, sources_.shape())),
        length_(length) {
    auto source = sources_.mutable_values<std::int32_t>().begin();
    auto weight = weights_.mutable_values<float>().begin();
    for (int64_t tap = 0; tap < table.taps; ++tap) {
      for (int64_t at = 0; at < sources_.shape()[1]; ++at) {
        const int64_t entry = std::min(at, length - 1) * table.taps + tap;
        *source++ = static_cast<std::int32_t>(table.sources[entry]);
        *weight++ = static_cast<float>(table.weights[entry]);
      }
    }
    for (int64_t at = 0; at < length; ++at) {
      if (table.is_outside[at]) outside.push_back(at);
    }
  }

  Taps taps() const {
    return {first_element<std::int32_t>(sources_), first_element<float>(weights_),
            sources_.shape()[0], length_, sources_.shape()[1]};
  }

  Shape outside;  ///< The positions that take a fixed value.

 private:
  Tensor sources_;
  Tensor weights_;
  int64_t length_;
};

/// Interpolates float32, and picks the nearest elements of any type.
class ResizeKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<Resize>();
    return op && !site.inputs[0].fact().is_empty() &&
           (site.is_f32() || op->method < Resize::Method::Linear) &&
           ask_less(site.inputs[0].size(op->axis), INT32_MAX);
  }

  explicit ResizeKernel(const Site& site)
      : threads_(site.threads),
        op_(*site.op.as<Resize>()),
        outside_(Tensor::scalar(op_.outside_value).cast(site.inputs[0].dtype())) {}

  std::string name() const override { return "rows"; }
  bool writes(const Layout& layout) const override {
    return outside_.dtype() == DType::F32 && op_.mapping != Resize::Mapping::TfCropAndResize &&
           op_.axis + 1 < std::ssize(layout.shape) && layout.shape.back() != 1 &&
           has_even_rows(layout);
  }

  Launch bind(const BoundOperands& operands) const override {
    const AroundAxis from(operands.inputs[0].shape, op_.axis);
    const int64_t length = operands.outputs[0][op_.axis];
    // What lies at one position: a single row, unless the result has gaps.
    TileOut part{.row_step = from.inner, .rows = 1, .columns = from.inner};
    if (const int64_t columns = operands.outputs[0].back(); result_row_step(operands) != columns) {
      part = {
          .row_step = result_row_step(operands), .rows = from.inner / columns, .columns = columns};
    }
    return {[this, from, part,
             table = TapTable(op_.resampling(from.length, length), length)](const Frame& frame) {
      const Taps taps = table.taps();
      outside_.dtype() == DType::F32 ? interpolate(frame, from, taps, part)
                                     : pick(frame, from, taps);
      const auto bytes = static_cast<int64_t>(from.inner * size_of(outside_.dtype()));
      for (const int64_t at : table.outside) {
        for (int64_t row = at; row < from.outer * taps.length; row += taps.length) {
          copy_elements(outside_.dtype(), from.inner, pointer(frame.outputs[0]) + row * bytes, 1,
                        outside_.data(), 0);
        }
      }
    }};
  }

 private:
  /// Calls `visit(old plane, position, number of the new row)` for each row that runs along the
  /// later axes.
  template <class T, class Visit>
  void for_rows(const Frame& frame, const AroundAxis& from, const Taps& taps,
                const Visit& visit) const {
    threads_.for_ranges(
        from.outer * taps.length, from.inner * taps.count, [&](int64_t first, int64_t last, int) {
          const T* plane =
              pointer<T>(frame.inputs[0]) + first / taps.length * from.length * from.inner;
          for (int64_t row = first, at = first % taps.length; row < last; ++row) {
            visit(plane, at, row);
            if (++at < taps.length) continue;
            at = 0;
            plane += from.length * from.inner;
          }
        });
  }

  void interpolate(const Frame& frame, const AroundAxis& from, const Taps& taps,
                   const TileOut& part) const {
    if (from.inner > 1) {
      return for_rows<float>(frame, from, taps, [&](const float* plane, int64_t at, int64_t row) {
        float* const to = pointer<float>(frame.outputs[0]) + row * part.rows * part.row_step;
        resample_across_rows(taps, at, plane, {to, part.row_step, part.rows, part.columns});
      });
    }
    threads_.for_ranges(
        from.outer, taps.length * taps.count, [&](int64_t first, int64_t last, int) {
          resample_rows(taps, pointer<float>(frame.inputs[0]) + first * from.length, last - first,
                        from.length, pointer<float>(frame.outputs[0]) + first * taps.length);
        });
  }

  void pick(const Frame& frame, const AroundAxis& from, const Taps& taps) const {
    with_copyable_type(outside_.dtype(), [&]<class T>(const T&) {
      if (from.inner > 1) {
        return for_rows<T>(frame, from, taps, [&](const T* plane, int64_t at, int64_t row) {
          std::copy_n(plane + taps.sources[at] * from.inner, from.inner,
                      pointer<T>(frame.outputs[0]) + row * from.inner);
        });
      }
      threads_.for_ranges(from.outer, taps.length, [&](int64_t first, int64_t last, int) {
        for (int64_t row = first; row < last; ++row) {
          const T* const x = pointer<T>(frame.inputs[0]) + row * from.length;
          std::transform(taps.sources, taps.sources + taps.length,
                         pointer<T>(frame.outputs[0]) + row * taps.length,
                         [x](std::int32_t source) { return x[source]; });
        }
      });
    });
  }

  Threads threads_;
  Resize op_;
  Tensor outside_;
};

}  // namespace

const KernelType kResize = KernelType::of<ResizeKernel>();

}  // namespace infer::cpu
