#include "ops/scatter.h"

#include "core/axis_change.h"
#include "core/text.h"
#include "ops/checks.h"
#include "ops/combine.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/views.h"

namespace infer {
namespace {

void require_indices_fit(Value data, Value indices, int axis) {
  bool fit = indices.rank() == data.rank();
  for (int other = 0; fit && other < data.rank(); ++other) {
    fit = other == axis || !ask_less(data.size(other), indices.size(other));
  }
  if (!fit) fail("indices of shape ", indices.shape(), " do not fit data of shape ", data.shape());
}

template <class T, class Visit>
void visit_dense(T* __restrict data, T* __restrict partners, int64_t count, Visit visit) {
  for (int64_t i = 0; i < count; ++i) visit(data[i], partners[i]);
}

/// Walks the indices, the elements of the data that they pick, and a partner of their own shape.
class Picks {
 public:
  Picks(const Tensor& data, const Tensor& indices, const Tensor& partner, int axis)
      : data_(data),
        indices_(indices),
        partner_(partner),
        length_(data.shape()[axis]),
        stride_(data.strides()[axis]),
        walk_(indices.shape(),
              {without(data.strides(), axis), indices.strides(), partner.strides()}) {}

  /// Calls `visit(element, partner)` for the indices from number `first` up to `last`.
  template <class T, class Visit>
  void for_each(int64_t first, int64_t last, Visit visit) const {
    if (first == last) return;
    const int64_t width = walk_.row_length();
    int64_t start = first / width * width;
    walk_.for_rows(first / width, ceil_div(last, width), [&](const RowWalk::Offsets& at) {
      const int64_t skipped = std::max<int64_t>(first - start, 0);
      visit_row(first_element<T>(data_) + at[0] + skipped * walk_.step(0),
                first_element<int64_t>(indices_) + at[1] + skipped * walk_.step(1),
                first_element<T>(partner_) + at[2] + skipped * walk_.step(2),
                std::min(width, last - start) - skipped, visit);
      start += width;
    });
  }

 private:
  static Shape without(Shape strides, int axis) {
    strides[axis] = 0;
    return strides;
  }

  template <class T, class Visit>
  void visit_row(T* data, const int64_t* indices, T* partners, int64_t count, Visit visit) const {
    const std::array steps{walk_.step(0), walk_.step(1), walk_.step(2)};
    const int64_t length = length_;
    const int64_t stride = stride_;
    if (steps[0] == 1 && steps[1] == 0 && steps[2] == 1) {
      return visit_dense(data + checked_index(*indices, length) * stride, partners, count, visit);
    }
    if (steps[0] == 0 && steps[1] == 1 && steps[2] == 1 && stride == 1) {
      for (int64_t i = 0; i < count; ++i) {
        visit(data[checked_index(indices[i], length)], partners[i]);
      }
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      visit(data[i * steps[0] + checked_index(indices[i * steps[1]], length) * stride],
            partners[i * steps[2]]);
    }
  }

  const Tensor& data_;
  const Tensor& indices_;
  const Tensor& partner_;
  int64_t length_;
  int64_t stride_;
  RowWalk walk_;
};

}  // namespace

Facts GatherElements::infer(Inputs inputs) const {
  require_indices_fit(inputs[0], inputs[1], axis);
  return {{inputs[0].dtype(), inputs[1].shape()}};
}

void GatherElements::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const Picks picks(call.inputs[0], call.inputs[1], call.outputs[0], axis);
  with_copyable_type(call.inputs[0].dtype(), [&]<class T>(const T&) {
    for_ranges(call.outputs[0].size(), 1, [&](int64_t first, int64_t last) {
      picks.for_each<T>(first, last,
                        [](const T& element, T& result) { copy_element(result, element); });
    });
  });
}

Value GatherElements::gradient(const Backward& back) const {
  return scatter(filled_like(back.input(), 0), back.inputs[1], back.gradient, axis, Reduction::Sum);
}

Facts Scatter::infer(Inputs inputs) const {
  require_same_dtype(Values{inputs[0], inputs[2]});
  require_indices_fit(inputs[0], inputs[1], axis);
  if (!ask_equal(inputs[1].shape(), inputs[2].shape())) {
    fail("updates of shape ", inputs[2].shape(), " do not fit indices of ", inputs[1].shape());
  }
  return {{inputs[0].dtype(), inputs[0].shape()}};
}

void Scatter::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const Tensor& y = call.outputs[0];
  copy_in_ranges(y, call.inputs[0], for_ranges);
  const Picks picks(y, call.inputs[1], call.inputs[2], axis);
  // Only updates that differ on an earlier axis are sure to go to different elements.
  const auto [outer, length, inner] = AroundAxis(call.inputs[1].shape(), axis);
  const int64_t each = length * inner;
  const auto update = [&]<class T>(const T&, auto visit) {
    for_ranges(outer, each, [&](int64_t first, int64_t last) {
      picks.for_each<T>(first * each, last * each, visit);
    });
  };
  if (!reduction) {
    return with_copyable_type(y.dtype(), [&]<class T>(const T& type) {
      update(type, [](T& element, const T& next) { copy_element(element, next); });
    });
  }
  with_machine_type(y.dtype(), [&]<class T>(T type) {
    with_combiner<T>(*reduction, [&](auto combine) {
      update(type, [=](T& element, T next) { element = combine(element, next); });
    });
  });
}

std::optional<Op> Scatter::changed(const AxisChange& change) const {
  const auto position = change.position_of(axis);
  if (!position) return std::nullopt;
  return Scatter{*position, reduction};
}

Value Scatter::gradient(const Backward& back) const {
  if (reduction && reduction != Reduction::Sum) return {};
  const Value indices = back.inputs[1];
  const Value zeros = filled_like(back.inputs[2], 0);
  if (back.index == 0) {
    return reduction ? back.gradient : scatter(back.gradient, indices, zeros, axis);
  }
  const Value each = gather_elements(back.gradient, indices, axis);
  if (reduction) return each;
  // Of several updates to one element, only the last counts.
  const Value turns = broadcast_to(
      along_axis(iota(indices.graph(), indices.size(axis)), axis, indices.rank()), indices.shape());
  const Value last =
      scatter(broadcast_to(scalar_like(turns, 0), back.result.shape()), indices, turns, axis);
  return where(apply(Fn::Equal, {gather_elements(last, indices, axis), turns}), each, zeros);
}

Facts FlatIndex::infer(Inputs inputs) {
  return {{DType::I64, {inputs[0].shape().begin(), inputs[0].shape().end() - 1}}};
}

void FlatIndex::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const Shape lengths = call.sizes(shape);
  const auto positions = call.outputs[0].mutable_values<int64_t>();
  for_ranges(std::ssize(positions), std::ssize(lengths), [&](int64_t first, int64_t last) {
    const int64_t* next = first_element<int64_t>(call.inputs[0]) + first * std::ssize(lengths);
    for (int64_t& position : positions.subspan(first, last - first)) {
      int64_t sum = 0;
      for (const int64_t length : lengths) sum = sum * length + checked_index(*next++, length);
      position = sum;
    }
  });
}

Value gather_elements(Value x, Value indices, int axis) {
  return wire(GatherElements{normalize_axis(axis, x.rank())}, {x, as_indices(indices)});
}

Value scatter(Value x, Value indices, Value updates, int axis, std::optional<Reduction> reduction) {
  const Scatter op{normalize_axis(axis, x.rank()), reduction};
  if (!reduction) return wire(op, {x, as_indices(indices), updates});
  require_same_dtype(Values{x, updates});
  return cast(wire(op, {as_machine_type(x), as_indices(indices), as_machine_type(updates)}),
              x.dtype());
}

Value scatter_slices(Value x, Value indices, Value updates, int axis,
                     std::optional<Reduction> reduction) {
  const Value each = broadcast_to(along_axis(as_indices(indices), axis, x.rank()), updates.shape());
  return scatter(x, each, updates, axis, reduction);
}

Value flat_index(Value coordinates, Dims shape) {
  return wire(FlatIndex{std::move(shape)}, {as_indices(coordinates)});
}

}  // namespace infer
