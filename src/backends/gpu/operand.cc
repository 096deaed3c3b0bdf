#include "backends/gpu/operand.h"

namespace infer::gpu {

Address Origin::in(const Frame& frame) const {
  Address address{held.get()};
  if (kind == Kind::Input) address = frame.inputs[index];
  if (kind == Kind::Output) address = frame.outputs[index];
  if (kind == Kind::Scratch) address = frame.scratch;
  return {address.buffer, address.offset + offset};
}

Operand Operand::broadcast(const Shape& to) const {
  return {dtype, to, broadcast_strides(shape, strides), origin, uniform};
}

Operand Operand::permuted(const Permutation& order) const {
  return {dtype, order(shape), order(strides), origin, uniform};
}

Operand Operand::slice(int axis, int64_t start, int64_t count) const {
  Operand part = *this;
  part.shape[axis] = count;
  part.origin.offset += start * strides[axis] * static_cast<int64_t>(size_of(dtype));
  return part;
}

Strided Operand::axes(int first, int end) const {
  return {{shape.begin() + first, shape.begin() + end},
          {strides.begin() + first, strides.begin() + end}};
}

Operand Operand::as_bits() const {
  constexpr std::array kUnsigned{DType::U8, DType::U16, DType::U32, DType::U64};
  return {kUnsigned[std::countr_zero(size_of(dtype))], shape, strides, origin};
}

Strided merged(const Strided& layout) {
  Strided fewer;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t size = layout.shape[axis];
    const int64_t stride = layout.strides[axis];
    if (size == 1) continue;
    if (fewer.shape.empty() || fewer.strides.back() != size * stride) {
      fewer.shape.push_back(1);
      fewer.strides.push_back(0);
    }
    fewer.shape.back() *= size;
    fewer.strides.back() = stride;
  }
  return fewer;
}

}  // namespace infer::gpu
