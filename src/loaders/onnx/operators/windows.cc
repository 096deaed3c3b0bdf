#include "loaders/onnx/operators/windows.h"

#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/norm.h"
#include "ops/checks.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/pool.h"
#include "ops/taps.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

enum class AutoPad : std::uint8_t { NotSet, Valid, SameUpper, SameLower };

AutoPad auto_pad(const Importer& in) {
  return in.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::NotSet},
                                         {"", AutoPad::NotSet},
                                         {"VALID", AutoPad::Valid},
                                         {"SAME_UPPER", AutoPad::SameUpper},
                                         {"SAME_LOWER", AutoPad::SameLower}});
}

Ints per_axis(const Importer& in, std::string_view name, size_t count, int64_t fallback) {
  Ints values = in.find<Ints>(name).value_or(Ints{});
  if (values.empty()) return Ints(count, fallback);
  if (values.size() != count) fail(quote(name), " has ", values.size(), " entries, not ", count);
  return values;
}

Window stated_window(const Importer& in, const Ints& sizes) {
  Window window = window_of_attributes(in, sizes);
  require_rank_at_least(in.input(0), 3);
  window.check(in.input(0).shape());
  return window;
}

void share_padding(WindowAxis& axis, Dim total, bool extra_goes_last) {
  const Dim half = floor_div(total, 2);
  axis.pad_before = extra_goes_last ? half : total - half;
  axis.pad_after = total - axis.pad_before;
}

Window sliding_window(const Importer& in, const Ints& sizes) {
  Window window = stated_window(in, sizes);
  const AutoPad mode = auto_pad(in);
  if (mode != AutoPad::SameUpper && mode != AutoPad::SameLower) return window;
  for (int i = 0; i < std::ssize(sizes); ++i) {
    WindowAxis& axis = window.axes[i];
    const Dim length = in.input(0).size(i + 2);
    const Dim needed = (ceil_div(length, axis.stride) - 1) * axis.stride + axis.reach();
    share_padding(axis, ask_max(needed - length, 0), mode == AutoPad::SameUpper);
  }
  return window;
}

Ints filter_window(Value filters) {
  require_rank_at_least(filters, 3);
  Ints sizes;
  for (int axis = 2; axis < filters.rank(); ++axis) sizes.push_back(ask_value(filters.size(axis)));
  return sizes;
}

Value with_bias(const Importer& in, Value y) {
  const Value bias = in.optional_input(2);
  return bias ? y + along_axis(bias, 1, y.rank()) : y;
}

Values conv(Importer& in) {
  return {with_bias(in, wire(stated_conv(in, in.input(1)), {in.input(0), in.input(1)}))};
}

Values conv_transpose(Importer& in) {
  const Value x = in.input(0);
  Window window = stated_window(in, filter_window(in.input(1)));
  const size_t count = window.axes.size();
  Dims extra = to_dims(per_axis(in, "output_padding", count, 0));
  const auto stated_shape = in.find<Ints>("output_shape");
  if (stated_shape && stated_shape->size() < count) fail("\"output_shape\" has too few entries");
  const AutoPad mode = auto_pad(in);
  if (stated_shape || mode == AutoPad::SameUpper || mode == AutoPad::SameLower) {
    for (int i = 0; i < static_cast<int>(count); ++i) {
      WindowAxis& axis = window.axes[i];
      const Dim wanted =
          stated_shape ? std::span(*stated_shape).last(count)[i] : x.size(i + 2) * axis.stride;
      const Dim excess = (x.size(i + 2) - 1) * axis.stride + axis.reach() + extra[i] - wanted;
      share_padding(axis, ask_max(excess, 0), mode == AutoPad::SameUpper);
      extra[i] = extra[i] + ask_max(-excess, 0);
    }
  }
  const ConvTranspose op{window, in.integer("group", 1), extra};
  return {with_bias(in, wire(op, {x, in.input(1)}))};
}

/// With `ceil_mode`, a last window may hang over the padding, if it starts inside the input.
Window with_overhang(const Importer& in, Window window) {
  if (!in.flag("ceil_mode") || auto_pad(in) != AutoPad::NotSet) return window;
  for (int i = 0; i < std::ssize(window.axes); ++i) {
    WindowAxis& axis = window.axes[i];
    const Dim end = in.input(0).size(i + 2) + axis.pad_before;
    Dim last_start = ceil_div(end + axis.pad_after - axis.reach(), axis.stride) * axis.stride;
    if (!ask_less(last_start, end)) last_start = last_start - axis.stride;
    axis.pad_after = ask_max(last_start + axis.reach() - end, 0);
  }
  return window;
}

Values max_pool(Importer& in) {
  const Window window = with_overhang(in, sliding_window(in, in.get<Ints>("kernel_shape")));
  const Value largest = wire(Pool{window, Pool::Kind::Max}, {in.input(0)});
  if (!in.wants_output(1)) return {largest};
  return {largest, indices_of_largest(in.input(0), window, in.flag("storage_order"))};
}

/// Divides sums by the sums of an image of ones, which is padded too if padding is to count.
Values average_pool(Importer& in) {
  const Value x = at_least_f32(in.input(0));
  const Window stated = sliding_window(in, in.get<Ints>("kernel_shape"));
  const Window window = with_overhang(in, stated);
  Window counting = window;
  Dims counted{1, 1};
  bool is_partial = false;
  for (int i = 0; i < std::ssize(window.axes); ++i) {
    WindowAxis& axis = counting.axes[i];
    counted.push_back(x.size(i + 2));
    if (in.flag("count_include_pad")) {
      const Dim after = ask_min(axis.pad_after, stated.axes[i].pad_after);
      counted.back() = counted.back() + std::exchange(axis.pad_before, 0) + after;
      axis.pad_after = axis.pad_after - after;
    }
    is_partial = is_partial || axis.pad_before != 0 || axis.pad_after != 0;
  }
  const Value counts =
      is_partial ? wire(Pool{counting, Pool::Kind::Sum}, {broadcast_to(scalar_like(x, 1), counted)})
                 : scalar_like(x, static_cast<double>(volume(window.sizes())));
  return {cast(wire(Pool{window, Pool::Kind::Sum}, {x}) / counts, in.input(0).dtype())};
}

Values lp_pool(Importer& in) {
  const Window window = with_overhang(in, sliding_window(in, in.get<Ints>("kernel_shape")));
  const auto sum = [&](Value powers) { return wire(Pool{window, Pool::Kind::Sum}, {powers}); };
  return {norm(in.input(0), in.integer("p", 2), sum)};
}

}  // namespace

Window window_of_attributes(const Importer& in, const Ints& sizes) {
  const size_t count = sizes.size();
  const Ints strides = per_axis(in, "strides", count, 1);
  const Ints dilations = per_axis(in, "dilations", count, 1);
  const Ints pads =
      auto_pad(in) == AutoPad::NotSet ? per_axis(in, "pads", 2 * count, 0) : Ints(2 * count);
  Window window;
  for (size_t i = 0; i < count; ++i) {
    window.axes.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[count + i]});
  }
  return window;
}

Conv stated_conv(const Importer& in, Value filters) {
  return {sliding_window(in, filter_window(filters)), in.integer("group", 1)};
}

Operators window_operators() {
  return {
      {"AveragePool", 1, average_pool},
      {"Conv", 1, conv},
      {"ConvTranspose", 1, conv_transpose},
      {"LpPool", 2, lp_pool},
      {"MaxPool", 1, max_pool},
  };
}

}  // namespace infer::onnx
