#include "core/strided.h"

#include <utility>

#include "core/element_type.h"
#include "core/text.h"

namespace infer {
namespace {

template <class T>
void copy_run(int64_t count, T* to, int64_t to_step, const T* from, int64_t from_step) {
  const bool is_dense = std::is_trivially_copyable_v<T> && to_step == 1;
  if (is_dense && from_step == 1) {
    std::copy_n(from, count, to);
  } else if (is_dense && from_step == 0) {
    std::fill_n(to, count, T(*from));
  } else {
    for (int64_t i = 0; i < count; ++i) copy_element(to[i * to_step], from[i * from_step]);
  }
}

/// Calls `work(to, from)` with pointers to a type that can be copied in place of `dtype`.
template <class Work>
void with_copyable(DType dtype, void* to, const void* from, const Work& work) {
  with_copyable_type(
      dtype, [&]<class T>(const T&) { work(static_cast<T*>(to), static_cast<const T*>(from)); });
}

}  // namespace

int64_t volume(const Shape& shape) {
  if (shape.size() > limits::kRank) {
    fail("a tensor has ", shape.size(), " axes, and the limit is ", limits::kRank);
  }
  int64_t count = 1;  // Skips zeros, so that the strides of an empty tensor cannot overflow either.
  for (const int64_t size : shape) {
    if (size < 0) fail("the shape ", shape, " has a negative size");
    count = checked_mul(count, std::max<int64_t>(size, 1));
  }
  return std::ranges::count(shape, 0) ? 0 : count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = checked_mul(strides[axis], shape[axis]);
  }
  return strides;
}

bool is_row_major(const Shape& shape, const Shape& strides) {
  if (std::ranges::count(shape, 0)) return true;
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

Shape broadcast_strides(const Shape& shape, Shape strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

RowWalk::RowWalk(const Shape& shape, const std::vector<Shape>& strides)
    : arrays_(static_cast<int>(strides.size())) {
  axes_.reserve(shape.size() + 2);
  for (size_t index = 0; index < shape.size(); ++index) {
    if (shape[index] == 1) continue;
    Axis axis{.size = shape[index]};
    bool merges = !axes_.empty();
    for (int array = 0; array < arrays_; ++array) {
      axis.strides.at(array) = strides[array][index];
      merges = merges && axes_.back().strides[array] == axis.strides[array] * axis.size;
    }
    if (merges) {
      axes_.back() = {axes_.back().size * axis.size, axis.strides};
    } else {
      axes_.push_back(axis);
    }
  }
  while (axes_.size() < 2) axes_.insert(axes_.begin(), Axis{});
  for (size_t index = 0; index + 1 < axes_.size(); ++index) rows_ *= axes_[index].size;
  if (row_length() == 0) rows_ = 0;
}

RowWalk::Offsets RowWalk::offsets(int64_t row) const {
  Offsets at{};
  for (size_t index = axes_.size() - 1; row > 0 && index-- > 0;) {
    const Axis& axis = axes_[index];
    const int64_t position = row % axis.size;
    row /= axis.size;
    for (int array = 0; array < arrays_; ++array) at[array] += position * axis.strides[array];
  }
  return at;
}

void RowWalk::list_offsets(int64_t first, std::span<int64_t> list) const {
  const int64_t length = row_length();
  const int64_t apart = step(0);
  auto next = list.begin();
  int64_t column = first % length;
  for_rows(first / length, ceil_div(first + std::ssize(list), length), [&](const Offsets& at) {
    const auto end = next + std::min<int64_t>(length - column, list.end() - next);
    for (int64_t offset = at[0] + column * apart; next != end; offset += apart) *next++ = offset;
    column = 0;
  });
}

std::optional<RowWalk::Axis> RowWalk::take_axis_dense_in(int array) {
  const auto is_dense = [&](const Axis& axis) { return axis.size > 1 && axis.strides[array] == 1; };
  const auto found = std::find_if(axes_.begin(), axes_.end() - 1, is_dense);
  if (found == axes_.end() - 1) return std::nullopt;
  rows_ /= found->size;
  return std::exchange(*found, Axis{});
}

void copy_elements(DType dtype, int64_t count, void* to, int64_t to_step, const void* from,
                   int64_t from_step) {
  with_copyable(dtype, to, from,
                [&](auto* out, const auto* in) { copy_run(count, out, to_step, in, from_step); });
}

void copy_rows(const RowWalk& walk, int64_t first, int64_t last, DType dtype, void* to,
               const void* from) {
  with_copyable(dtype, to, from, [&](auto* out, const auto* in) {
    walk.for_rows(first, last, [&](const RowWalk::Offsets& at) {
      copy_run(walk.row_length(), out + at[0], walk.step(0), in + at[1], walk.step(1));
    });
  });
}

AroundAxis::AroundAxis(const Shape& shape, int axis) : length(shape[axis]) {
  for (int i = 0; i < axis; ++i) outer *= shape[i];
  for (size_t i = axis + 1; i < shape.size(); ++i) inner *= shape[i];
}

}  // namespace infer
