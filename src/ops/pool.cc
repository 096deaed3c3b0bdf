#include "ops/pool.h"

#include <limits>

#include "core/convert.h"
#include "core/job.h"
#include "ops/elementwise.h"
#include "ops/scatter.h"
#include "ops/taps.h"
#include "ops/views.h"

namespace infer {

Facts Pool::infer(Inputs inputs) const {
  const Value x = inputs[0];
  wide_type(x.dtype());  // Refuses what is not a number.
  window.check(x.shape());
  return {{x.dtype(), window.slide(x.shape(), x.size(window.channel_axis()))}};
}

void Pool::evaluate(const Evaluation& call) const {
  const Tensor result = Tensor::uninitialized(DType::F64, call.outputs[0].shape());
  const Tensor x = window.channels_first(call.inputs[0].cast(DType::F64));
  const Tensor y = window.channels_first(result);
  const auto combine = function_of(kind == Kind::Max ? Fn::Max : Fn::Add).on_floats;
  Shape index(y.rank());
  do {
    poll_cancellation();
    const double* const plane =
        static_cast<const double*>(x.data()) + dot(std::span(index).first(2), x.strides());
    double total = kind == Kind::Max ? -std::numeric_limits<double>::infinity() : 0;
    window.for_each_tap(spatial(index), spatial(x.shape()), spatial(x.strides()), call.sizes,
                        [&](int64_t, int64_t offset) { total = combine(total, plane[offset], 0); });
    static_cast<double*>(y.mutable_data())[dot(index, y.strides())] = total;
  } while (next_index(index, y.shape()));
  convert(result, call.outputs[0]);
}

std::optional<AxisLinks> Pool::along(Inputs inputs, int axis) const {
  return axis == 0 || axis == window.channel_axis() ? lined_up(inputs, axis) : std::nullopt;
}

Value Pool::gradient(const Backward& back) const {
  if (window.channels_last) return {};
  const Value x = back.input();
  if (kind == Kind::Sum) {
    return sum_taps(tile_axis(back.gradient, 2, volume(window.sizes())), window, x.shape());
  }
  const auto flat = [](Value value) { return merge_axes_from(value, 0); };
  return reshape(scatter(flat(filled_like(x, 0)), flat(indices_of_largest(x, window)),
                         flat(back.gradient), 0, Reduction::Sum),
                 x.shape());
}

Dim Pool::flops(Inputs /*inputs*/, const Facts& outputs) const {
  return product(outputs[0].shape) * volume(window.sizes());
}

}  // namespace infer
