#include "ops/resize.h"

#include <algorithm>
#include <cmath>

#include "core/measure.h"
#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace infer::onnx {
namespace {

using Mapping = Resize::Mapping;
using Method = Resize::Method;

/// The settings that all axes share.
Resize settings(const Importer& in) {
  const bool is_old = in.opset() < 11;
  const Method nearest =
      in.choice<Method>("nearest_mode", {{"round_prefer_floor", Method::RoundDown},
                                         {"round_prefer_ceil", Method::RoundUp},
                                         {"floor", Method::Floor},
                                         {"ceil", Method::Ceil}});
  const Mapping mapping = in.choice<Mapping>("coordinate_transformation_mode",
                                             {{"half_pixel", Mapping::HalfPixel},
                                              {"half_pixel_symmetric", Mapping::HalfPixelSymmetric},
                                              {"pytorch_half_pixel", Mapping::PytorchHalfPixel},
                                              {"align_corners", Mapping::AlignCorners},
                                              {"asymmetric", Mapping::Asymmetric},
                                              {"tf_half_pixel_for_nn", Mapping::TfHalfPixelForNn},
                                              {"tf_crop_and_resize", Mapping::TfCropAndResize}});
  return {.method = in.choice<Method>("mode", {{"nearest", is_old ? Method::Floor : nearest},
                                               {"linear", Method::Linear},
                                               {"bilinear", Method::Linear},
                                               {"cubic", Method::Cubic}}),
          .mapping = is_old ? Mapping::Asymmetric : mapping,
          .cubic_a = in.number("cubic_coeff_a", -0.75F),
          .excludes_outside = in.flag("exclude_outside"),
          .antialias = in.flag("antialias"),
          .outside_value = in.number("extrapolation_value", 0)};
}

/// The floor of `length * scale + offset`. Whole scales keep the length symbolic.
Dim scaled_length(Dim length, double scale, double offset = 0) {
  if (!(scale > 0 && scale < 0x1p31)) fail("the scale ", scale, " is out of range");
  if (scale == std::floor(scale)) return length * static_cast<int64_t>(scale);
  if (int exponent = 0; offset == 0 && std::frexp(scale, &exponent) == 0.5 && exponent > -30) {
    return floor_div(length, static_cast<int64_t>(1 / scale));
  }
  // In float32, as scales are stored: 0.7f is a little under 0.7, and 10 of it must still make 7.
  const float exact = static_cast<float>(ask_value(length)) * static_cast<float>(scale);
  return static_cast<int64_t>(std::min(exact + offset, 0x1p62));
}

/// One operator for each axis that is named, with all but its length and scale.
std::vector<Resize> axis_plans(const Importer& in) {
  const Value x = in.input(0);
  std::vector<int> axes = axis_range(0, x.rank());
  if (const auto named = in.find<Ints>("axes")) {
    axes.clear();
    for (const int64_t axis : *named) axes.push_back(normalize_axis(axis, x.rank()));
  }
  std::vector<Resize> plans(axes.size(), settings(in));
  for (size_t i = 0; i < axes.size(); ++i) plans[i].axis = axes[i];
  if (!plans.empty() && plans[0].mapping == Mapping::TfCropAndResize) {
    const std::vector<double> crop = pinned_numbers(in.input(1));
    if (crop.size() != 2 * axes.size()) fail("the crop needs ", 2 * axes.size(), " numbers");
    for (size_t i = 0; i < axes.size(); ++i) {
      plans[i].crop_start = crop[i];
      plans[i].crop_end = crop[axes.size() + i];
    }
  }
  return plans;
}

void set_scales(std::vector<Resize>& plans, const Importer& in, const std::vector<double>& scales) {
  if (scales.size() != plans.size()) {
    fail(scales.size(), " scales do not fit ", plans.size(), " axes");
  }
  for (size_t i = 0; i < plans.size(); ++i) {
    plans[i].scale = scales[i];
    plans[i].length = scaled_length(in.input(0).size(plans[i].axis), scales[i]);
    // Opset 10 names no rounding, and ONNX Runtime rounds up when shrinking.
    if (in.opset() < 11 && scales[i] < 1 && plans[i].method == Method::Floor) {
      plans[i].method = Method::Ceil;
    }
  }
}

void set_sizes(std::vector<Resize>& plans, const Importer& in, const Dims& sizes) {
  if (sizes.size() != plans.size()) fail(sizes.size(), " sizes do not fit ", plans.size(), " axes");
  for (size_t i = 0; i < plans.size(); ++i) plans[i].length = sizes[i];
  const int bound = in.choice<int>("keep_aspect_ratio_policy",
                                   {{"stretch", 0}, {"not_larger", -1}, {"not_smaller", 1}});
  if (bound == 0) return;
  std::vector<double> ratios;
  for (const Resize& plan : plans) {
    ratios.push_back(double(ask_value(plan.length)) /
                     double(ask_value(in.input(0).size(plan.axis))));
  }
  for (Resize& plan : plans) {
    plan.scale = bound < 0 ? std::ranges::min(ratios) : std::ranges::max(ratios);
    plan.length = scaled_length(in.input(0).size(plan.axis), *plan.scale, 0.5);
  }
}

Values resize(Importer& in) {
  const Value x = in.input(0);
  std::vector<Resize> plans = axis_plans(in);
  const Value sizes = in.optional_input(3);
  if (const auto scales = in.find<Floats>("scales")) {
    set_scales(plans, in, {scales->begin(), scales->end()});
  } else if (sizes && !sizes.fact().is_empty()) {
    set_sizes(plans, in, measure(sizes));
  } else {
    set_scales(plans, in, pinned_numbers(in.input(in.opset() < 11 ? 1 : 2)));
  }

  // Rounding after each axis would add up, so narrow types are widened for the whole.
  const bool interpolates = !plans.empty() && plans[0].method >= Method::Linear;
  Value y = interpolates ? at_least_f32(x) : x;
  // A pass along the last axis is the slowest, so it comes after shrinking and before growing.
  // The order changes the rounding, so it must not depend on the sizes that the plan was built for.
  std::ranges::stable_sort(plans, {}, [&](const Resize& plan) {
    const bool shrinks = ask_less(plan.length, x.size(plan.axis));
    return std::pair(!shrinks, shrinks ? plan.axis : -plan.axis);
  });
  for (const Resize& plan : plans) {
    const bool changes_nothing = plan.scale.value_or(1) == 1 && plan.crop_start == 0 &&
                                 plan.crop_end == 1 && ask_equal(plan.length, y.size(plan.axis));
    if (!changes_nothing) y = wire(plan, {y});
  }
  return {cast(interpolates && is_integer(x.dtype()) ? apply(Fn::Round, {y}) : y, x.dtype())};
}

}  // namespace

Operators resize_operators() {
  return {
      {"Resize", 10, resize},
      {"Upsample", 7, resize},
  };
}

}  // namespace infer::onnx
