#include "runtime/arena_guard.h"

#include <algorithm>

namespace infer {
namespace {

using Bytes = std::span<std::byte>;

/// From the lowest element of an array to its highest.
Bytes span_of(std::byte* first, DType dtype, const Shape& shape, const Shape& strides) {
  if (volume(shape) == 0) return {};
  std::byte* last = first + size_of(dtype);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    (strides[axis] < 0 ? first : last) += (shape[axis] - 1) * strides[axis] * int(size_of(dtype));
  }
  return {first, last};
}

/// As floats it is huge or NaN, and it differs from step to step.
void fill_with_junk(Bytes bytes) {
  thread_local unsigned turn = 0;
  std::ranges::fill(bytes, std::byte(0xff - ++turn % 7));
}

}  // namespace

void ArenaGuard::confine(const Binding& binding, const BoundStep& bound) const {
  const Step& step = *bound.step;
  const Sizes sizes = binding.sizes();
  poison(arena_.data(), arena_.size());
  std::vector<Bytes> open;
  const auto allow = [&](Bytes bytes, bool is_its_own) {
    unpoison(bytes.data(), bytes.size());
    const auto overlaps = [&](Bytes other) {
      return other.data() < std::to_address(bytes.end()) &&
             bytes.data() < std::to_address(other.end());
    };
    if (is_its_own && std::ranges::none_of(open, overlaps)) fill_with_junk(bytes);
    open.push_back(bytes);
  };
  for (size_t index = 0; index < step.inputs.size() + step.outputs.size(); ++index) {
    if (bound.operands[index].base != Reference::kArena) continue;
    std::byte* const first = arena_.data() + bound.operands[index].address.offset;
    if (index < step.inputs.size()) {
      const auto& [slot, layout] = step.inputs[index];
      const DType dtype = binding.plan().slots[slot].dtype;
      allow(span_of(first, dtype, sizes(layout.shape), sizes(layout.strides)), false);
      continue;
    }
    const Slot& slot = binding.plan().slots[step.outputs[index - step.inputs.size()]];
    const Shape shape = sizes(slot.shape);
    const Shape strides =
        slot.within ? sizes(slot.within->layout.strides) : row_major_strides(shape);
    allow(span_of(first, slot.dtype, shape, strides), !slot.within);
  }
  allow(arena_.subspan(bound.scratch_offset, bound.launch->scratch_bytes), true);
}

}  // namespace infer
