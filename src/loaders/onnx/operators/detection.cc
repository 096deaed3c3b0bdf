#include "core/measure.h"
#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/sample.h"
#include "ops/suppress.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

Value channels_last(Value images) {
  require_float(images);
  require_rank_at_least(images, 3);
  return move_axis(at_least_f32(images), 1, -1);
}

/// ONNX's function body fails on a batch of one.
Values affine_grid(Importer& in) {
  require_float(in.input(0));
  const Value theta = at_least_f32(in.input(0));
  const Dims image = measure(in.input(1));
  const int rank = static_cast<int>(image.size());
  const int axes = rank - 2;
  if (axes != 2 && axes != 3) fail("the size must have 4 or 5 elements, not ", rank);
  require_shape(theta, {image[0], axes, axes + 1}, "theta");
  Dims spread(rank, 1);
  spread.front() = image[0];
  spread.back() = axes;
  const auto column = [&](int index) { return reshape(slice(theta, 2, index, 1), spread); };
  const auto number = [&](Dim size) {
    return cast(in.graph().add_dims({size}, {}), theta.dtype());
  };
  Value grid = column(axes);
  for (int axis = 1; axis <= axes; ++axis) {
    const Dim length = image[axis + 1];
    const Value doubled = cast(iota(in.graph(), length), theta.dtype()) * 2 - number(length - 1);
    const Value places =
        doubled / number(in.flag("align_corners") ? ask_max(length - 1, 1) : length);
    grid = grid + along_axis(places, axis, rank) * column(axes - axis);
  }
  return {cast(grid, in.input(0).dtype())};
}

Values grid_sample(Importer& in) {
  using Method = Sample::Method;
  using Outside = Sample::Outside;
  const Sample op{in.choice<Method>("mode", {{"linear", Method::Linear},
                                             {"bilinear", Method::Linear},
                                             {"nearest", Method::Nearest},
                                             {"cubic", Method::Cubic},
                                             {"bicubic", Method::Cubic}}),
                  in.choice<Outside>("padding_mode", {{"zeros", Outside::Zeros},
                                                      {"border", Outside::Edge},
                                                      {"reflection", Outside::Reflection}}),
                  in.flag("align_corners") ? Sample::Scale::Centres : Sample::Scale::Edges};
  const Value grid = in.input(1);
  Value images = channels_last(in.input(0));
  if (grid.dtype() == DType::F64) images = cast(images, DType::F64);
  if (grid.rank() != images.rank()) {
    fail("a grid of shape ", grid.shape(), " does not fit images of ", in.input(0).shape());
  }
  Dims shape = grid.shape();
  const Dim count = product(std::span(shape).subspan(1, shape.size() - 2));
  const Value points = reshape(cast(grid, images.dtype()), {shape[0], count, shape.back()});
  shape.back() = images.size(-1);
  return {cast(move_axis(reshape(wire(op, {images, points}), shape), -1, 1), in.input(0).dtype())};
}

Values pool_regions(const Importer& in, const RegionPool& op, Value regions, double shift,
                    Value owners) {
  const Value scaled = at_least_f32(regions) * in.number("spatial_scale", 1) - shift;
  const Value pooled = wire(op, {channels_last(in.input(0)), scaled, owners});
  return {cast(move_axis(pooled, -1, 1), in.input(0).dtype())};
}

Values roi_align(Importer& in) {
  using Method = RegionPool::Method;
  const bool is_centred =
      in.choice<bool>("coordinate_transformation_mode",
                      {{"half_pixel", in.opset() >= 16}, {"output_half_pixel", false}});
  const RegionPool op{
      in.choice<Method>("mode", {{"avg", Method::MeanOfSamples}, {"max", Method::MaxOfTerms}}),
      in.integer("output_height", 1), in.integer("output_width", 1),
      in.integer("sampling_ratio", 0), is_centred ? 0.0 : 1.0};
  return pool_regions(in, op, in.input(1), is_centred ? 0.5 : 0, as_indices(in.input(2)));
}

Values max_roi_pool(Importer& in) {
  const Ints bins = in.get<Ints>("pooled_shape");
  if (bins.size() != 2) fail("\"pooled_shape\" has ", bins.size(), " entries, not 2");
  const Value regions = in.input(1);
  if (regions.rank() != 2 || !ask_equal(regions.size(1), 5)) {
    fail("each region needs 5 numbers, but their shape is ", regions.shape());
  }
  const RegionPool op{RegionPool::Method::MaxOfPixels, bins[0], bins[1], 0, 1};
  return pool_regions(in, op, slice(regions, 1, 1, 4), 0,
                      merge_axes_from(cast(slice(regions, 1, 0, 1), DType::I64), 0));
}

Values non_max_suppression(Importer& in) {
  Value boxes = cast(in.input(0), DType::F32);
  if (in.flag("center_point_box")) {
    const Value centres = slice(boxes, -1, 0, 2);
    const Value reach = slice(boxes, -1, 2, boxes.size(-1) - 2) / 2;
    boxes = concat({centres - reach, centres + reach}, -1);
  }
  const auto number = [](Value x) { return reshape(cast(x, DType::F32), {}); };
  const Value overlap = in.optional_input(3);
  Values inputs{boxes, cast(in.input(1), DType::F32),
                overlap ? number(overlap) : scalar_like(boxes, 0)};
  if (const Value least = in.optional_input(4)) inputs.push_back(number(least));
  const Value most = in.optional_input(2);
  const Values taken = in.graph().wire(Suppress{most ? measure_one(most) : 0}, inputs);
  return {slice(taken[0], 0, 0, measure_one(taken[1]))};
}

}  // namespace

Operators detection_operators() {
  return {
      {"AffineGrid", 20, affine_grid}, {"GridSample", 16, grid_sample},
      {"MaxRoiPool", 1, max_roi_pool}, {"NonMaxSuppression", 10, non_max_suppression},
      {"RoiAlign", 10, roi_align},
  };
}

}  // namespace infer::onnx
