#include "ops/conv.h"

#include "core/convert.h"
#include "core/job.h"
#include "ops/checks.h"
#include "ops/matmul.h"
#include "ops/pad.h"
#include "ops/reduce.h"
#include "ops/taps.h"
#include "ops/views.h"

namespace infer {
namespace {

void check_filters(Inputs inputs, const Window& window, int64_t groups,
                   int channel_axis_of_filters) {
  const Value x = inputs[0];
  const Value filters = inputs[1];
  require_same_dtype(inputs);
  require_float(x);
  window.check(x.shape());
  if (filters.rank() != x.rank() ||
      !ask_equal(Dims(filters.shape().begin() + 2, filters.shape().end()),
                 to_dims(window.sizes()))) {
    fail("filters of shape ", filters.shape(), " do not match the window ", window.sizes());
  }
  if (groups < 1 || ask_value(filters.size(0)) % groups != 0) {
    fail("filters of shape ", filters.shape(), " cannot be split into ", groups, " groups");
  }
  const Dim channels =
      filters.size(channel_axis_of_filters) * (channel_axis_of_filters == 1 ? groups : 1);
  if (!ask_equal(x.size(window.channel_axis()), channels)) {
    fail("the input has shape ", x.shape(), ", but the filters need ", channels.hint(),
         " channels on axis ", window.channel_axis());
  }
}

/// Calls `visit(wide, narrow, weight)` with the elements of every product in a convolution from
/// `wide` to `narrow`. Its adjoint has the same products.
template <class Visit>
void for_each_product(const Window& window, int64_t groups, const Tensor& wide_image,
                      const Tensor& narrow_image, const Tensor& any_filters, const Sizes& sizes,
                      const Visit& visit) {
  if (wide_image.size() == 0 || narrow_image.size() == 0) return;
  const Tensor wide = window.channels_first(wide_image);
  const Tensor narrow = window.channels_first(narrow_image);
  const Tensor filters = any_filters.cast(DType::F64);
  const auto [outputs, depth, taps] = AroundAxis(filters.shape(), 1);
  const double* const weights = filters.values<double>().data();
  const Shape positions(narrow.shape().begin() + 2, narrow.shape().end());
  for (int64_t image = 0; image < wide.shape()[0]; ++image) {
    Shape position(positions.size());
    do {
      poll_cancellation();
      double* const pixel = static_cast<double*>(narrow.mutable_data()) +
                            image * narrow.strides()[0] + dot(position, spatial(narrow.strides()));
      window.for_each_tap(position, spatial(wide.shape()), spatial(wide.strides()), sizes,
                          [&](int64_t tap, int64_t offset) {
                            double* const source = static_cast<double*>(wide.mutable_data()) +
                                                   image * wide.strides()[0] + offset;
                            for (int64_t output = 0; output < outputs; ++output) {
                              const int64_t first_channel = output / (outputs / groups) * depth;
                              for (int64_t channel = 0; channel < depth; ++channel) {
                                visit(source[(first_channel + channel) * wide.strides()[1]],
                                      pixel[output * narrow.strides()[1]],
                                      weights[(output * depth + channel) * taps + tap]);
                              }
                            }
                          });
    } while (next_index(position, positions));
  }
}

Dim products_per_element(Value filters) { return product(std::span(filters.shape()).subspan(1)); }

/// For a convolution from `wide` to `narrow`, one of which is a gradient.
Value gradient_of_filters(const Window& window, int64_t groups, Value wide, Value narrow,
                          Value filters) {
  const Dim batch = wide.size(0);
  const Dim windows = merge_axes_from(narrow, 2).size(2);
  const Value taps =
      reshape(read_taps(wide, window), {batch, groups, products_per_element(filters), windows});
  const Value rows = reshape(narrow, {batch, groups, floor_div(filters.size(0), groups), windows});
  return reshape(reduce(Reduction::Sum, matmul(rows, transpose_matrices(taps)), {0}),
                 filters.shape());
}

}  // namespace

Facts Conv::infer(Inputs inputs) const {
  check_filters(inputs, window, groups, 1);
  return {{inputs[0].dtype(), window.slide(inputs[0].shape(), inputs[1].size(0))}};
}

void Conv::evaluate(const Evaluation& call) const {
  const Tensor result = Tensor::zeros(DType::F64, call.outputs[0].shape());
  for_each_product(window, groups, call.inputs[0].cast(DType::F64), result, call.inputs[1],
                   call.sizes, [](double x, double& y, double weight) { y += x * weight; });
  convert(result, call.outputs[0]);
}

std::optional<AxisLinks> Conv::along(Inputs /*inputs*/, int axis) {
  if (axis != 0) return std::nullopt;
  return AxisLinks{0, std::nullopt};
}

Value Conv::gradient(const Backward& back) const {
  if (window.channels_last) return {};
  const Value x = back.inputs[0];
  if (back.index == 1) return gradient_of_filters(window, groups, x, back.gradient, back.input());
  const Values operands{back.gradient, back.inputs[1]};
  ConvTranspose adjoint{window, groups, Dims(window.axes.size())};
  const Dims reached = adjoint.infer(operands)[0].shape;
  for (int axis = 2; axis < x.rank(); ++axis) {
    adjoint.extra[axis - 2] = x.size(axis) - reached[axis];
  }
  return wire(adjoint, operands);
}

Dim Conv::flops(Inputs inputs, const Facts& outputs) {
  return 2 * product(outputs[0].shape) * products_per_element(inputs[1]);
}

Facts ConvTranspose::infer(Inputs inputs) const {
  check_filters(inputs, window, groups, 0);
  Dims shape = inputs[0].shape();
  shape[window.channel_axis()] = inputs[1].size(1) * groups;
  for (int i = 0; i < std::ssize(window.axes); ++i) {
    const WindowAxis& axis = window.axes[i];
    Dim& length = shape[window.spatial_axis(i)];
    length =
        (length - 1) * axis.stride + axis.reach() + extra[i] - axis.pad_before - axis.pad_after;
  }
  return {{inputs[0].dtype(), shape}};
}

void ConvTranspose::evaluate(const Evaluation& call) const {
  const Tensor result = Tensor::zeros(DType::F64, call.outputs[0].shape());
  for_each_product(window, groups, result, call.inputs[0].cast(DType::F64), call.inputs[1],
                   call.sizes, [](double& y, double x, double weight) { y += x * weight; });
  convert(result, call.outputs[0]);
}

Value ConvTranspose::gradient(const Backward& back) const {
  if (window.channels_last) return {};
  // `extra` can leave a negative padding, which a window cannot have.
  Conv adjoint{window, groups};
  Pad padding{Dims(2), Dims(2)};
  for (size_t i = 0; i < window.axes.size(); ++i) {
    padding.before.push_back(std::exchange(adjoint.window.axes[i].pad_before, 0));
    padding.after.push_back(std::exchange(adjoint.window.axes[i].pad_after, 0) - extra[i]);
  }
  const Value wide = pad(back.gradient, padding);
  if (back.index == 0) return wire(adjoint, {wide, back.inputs[1]});
  return gradient_of_filters(adjoint.window, groups, wide, back.inputs[0], back.input());
}

Dim ConvTranspose::flops(Inputs inputs, const Facts& /*outputs*/) {
  return 2 * product(inputs[0].shape()) * products_per_element(inputs[1]);
}

}  // namespace infer
