#include "optim/progression.h"

#include "core/element_type.h"
#include "ops/concat.h"
#include "ops/iota.h"
#include "ops/scatter.h"
#include "ops/views.h"

namespace infer {
namespace {

/// It must ascend along one axis at most, and only repeat itself along the others.
std::optional<Layout> of_constant(const Tensor& values) {
  const int64_t* const first = first_element<int64_t>(values);
  Layout layout{to_dims(values.shape()), Dims(values.shape().size(), 0), *first};
  bool has_ascended = false;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t stride = values.strides()[axis];
    if (values.shape()[axis] == 1 || stride == 0) continue;
    if (std::exchange(has_ascended, true) || *first < 0) return std::nullopt;
    for (int64_t at = 1; at < values.shape()[axis]; ++at) {
      const int64_t next = first[at * stride];
      const int64_t last = first[(at - 1) * stride];
      if (next < last || next - last != first[stride] - *first) return std::nullopt;
    }
    layout.strides[axis] = first[stride] - *first;
  }
  return layout;
}

/// Counts from the front. Nothing if an index is out of range, which is for the run to report.
std::optional<Layout> within(Layout indices, Dim length) {
  if (ask_less(indices.offset, -length) || !ask_less(indices.offset, length)) return std::nullopt;
  if (ask_less(indices.offset, 0)) indices.offset = indices.offset + length;
  Dim last = indices.offset;
  for (size_t axis = 0; axis < indices.shape.size(); ++axis) {
    if (indices.shape[axis] == 1) indices.strides[axis] = 0;
    if (ask_less(indices.strides[axis], 0)) return std::nullopt;
    last = last + (indices.shape[axis] - 1) * indices.strides[axis];
  }
  return ask_less(last, length) ? std::optional(indices) : std::nullopt;
}

std::optional<Layout> follow(Value indices, int most_steps);

std::optional<Layout> of_coordinates(Value coordinates, const Dims& lengths, int most_steps) {
  while (coordinates.produced_by<Reshape>()) coordinates = coordinates.operand(0);
  const auto* joined = coordinates.produced_by<Concat>();
  const Values& parts = coordinates.node().inputs;
  if (!joined || joined->axis != coordinates.rank() - 1 || parts.size() != lengths.size()) {
    return std::nullopt;
  }
  Layout sum{parts[0].shape(), Dims(coordinates.rank(), 0)};
  for (size_t index = 0; index < parts.size(); ++index) {
    auto part = parts[index].size(-1) == 1 ? follow(parts[index], most_steps) : std::nullopt;
    if (part) part = within(*part, lengths[index]);
    if (!part) return std::nullopt;
    sum.offset = sum.offset * lengths[index] + part->offset;
    for (int axis = 0; axis < coordinates.rank(); ++axis) {
      sum.strides[axis] = sum.strides[axis] * lengths[index] + part->strides[axis];
    }
  }
  return sum;
}

std::optional<Layout> follow(Value indices, int most_steps) {
  if (most_steps-- == 0 || indices.fact().is_empty()) return std::nullopt;
  if (indices.constant()) return of_constant(indices.constant()->values());
  if (indices.produced_by<Iota>()) return Layout::row_major(indices.shape());
  if (const auto* flat = indices.produced_by<FlatIndex>()) {
    const auto sum = of_coordinates(indices.operand(0), flat->shape, most_steps);
    return sum ? sum->reshaped(indices.shape()) : std::nullopt;
  }
  if (!indices.node().op.is_view()) return std::nullopt;
  const auto source = follow(indices.operand(0), most_steps);
  return source ? indices.node().op.view(*source) : std::nullopt;
}

}  // namespace

std::optional<Layout> as_progression(Value indices) { return follow(indices, 12); }

}  // namespace infer
