#include "ops/non_zero.h"

#include <cstring>
#include <numeric>

#include "core/element_type.h"
#include "core/measure.h"
#include "ops/elementwise.h"

namespace infer {
namespace {

using Flags = std::span<const std::uint8_t>;

constexpr int64_t kBlock = 4096;

Flags block_of(const Tensor& x, int64_t block) {
  const int64_t start = block * kBlock;
  return Flags(first_element<std::uint8_t>(x) + start, std::min(kBlock, x.size() - start));
}

/// For each block, how many true elements come before it; and last, how many there are.
Shape count_before_blocks(const Tensor& x, const ForRanges& for_ranges) {
  Shape counts(ceil_div(x.size(), kBlock) + 1);
  for_ranges(std::ssize(counts) - 1, kBlock / 8, [&](int64_t first, int64_t last) {
    for (int64_t block = first; block < last; ++block) {
      std::uint16_t count = 0;  // A narrow sum vectorizes best.
      for (const std::uint8_t flag : block_of(x, block)) count += flag != 0 ? 1 : 0;
      counts[block + 1] = count;
    }
  });
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

/// Lists where a block is true. It does not branch on single flags, which are unpredictable.
std::span<const int> true_positions(Flags flags, std::array<int, kBlock>& list) {
  constexpr int kWord = sizeof(std::uint64_t);
  const int size = static_cast<int>(flags.size());
  size_t count = 0;
  for (int start = 0; start < size; start += kWord) {
    std::uint64_t word = 1;
    if (start + kWord <= size) std::memcpy(&word, &flags[start], kWord);
    if (word == 0) continue;
    for (int at = start; at < std::min(start + kWord, size); ++at) {
      list[count] = at;
      count += flags[at] != 0 ? 1 : 0;
    }
  }
  return std::span(list).first(count);
}

/// Writes, on each axis, the coordinates of ascending positions that count from `start`.
void write_coordinates(const Shape& shape, int64_t start, std::span<const int> positions,
                       int64_t* rows, int64_t row_length) {
  const int last = static_cast<int>(shape.size()) - 1;
  while (!positions.empty()) {
    int64_t line = (start + positions[0]) / shape[last];
    const int64_t line_start = line * shape[last] - start;
    size_t count = 0;
    for (; count < positions.size() && positions[count] - line_start < shape[last]; ++count) {
      rows[last * row_length + count] = positions[count] - line_start;
    }
    for (int axis = last; axis-- > 0; line /= shape[axis]) {
      std::fill_n(rows + axis * row_length, count, line % shape[axis]);
    }
    positions = positions.subspan(count);
    rows += count;
  }
}

}  // namespace

void CountTrue::evaluate(const Evaluation& call, const ForRanges& for_ranges) {
  *first_element<int64_t>(call.outputs[0]) = count_before_blocks(call.inputs[0], for_ranges).back();
}

void NonZero::evaluate(const Evaluation& call, const ForRanges& for_ranges) {
  const Tensor& x = call.inputs[0];
  const Shape before = count_before_blocks(x, for_ranges);
  const int64_t count = call.outputs[0].shape()[1];
  if (before.back() != count) fail("an input changed while the model was running");
  for_ranges(std::ssize(before) - 1, kBlock, [&](int64_t first, int64_t last) {
    std::array<int, kBlock> list;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int64_t block = first; block < last; ++block) {
      write_coordinates(x.shape(), block * kBlock, true_positions(block_of(x, block), list),
                        first_element<int64_t>(call.outputs[0]) + before[block], count);
    }
  });
}

Value non_zero(Value x) {
  const Value flags = cast(x, DType::Bool);
  return wire(NonZero{measure(wire(CountTrue{}, {flags}))[0]}, {flags});
}

}  // namespace infer
