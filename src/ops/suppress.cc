#include "ops/suppress.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/element_type.h"
#include "core/job.h"

namespace infer {
namespace {

struct Box {
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])),
        area((bottom - top) * (right - left)) {}

  /// Whether the intersection over the union exceeds `limit`.
  bool overlaps(const Box& other, float limit) const {
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width = std::min(right, other.right) - std::max(left, other.left);
    return std::min(height, width) > 0 &&
           height * width / (area + other.area - height * width) > limit;
  }

  float top, left, bottom, right, area;
};

struct Candidate {
  float score;
  int64_t box;

  /// Of equal scores, the earlier box is the better.
  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && box > other.box);
  }
};

std::vector<Candidate> candidates_of(std::span<const float> scores, std::optional<float> least) {
  std::vector<Candidate> candidates;
  for (int64_t box = 0; box < std::ssize(scores); ++box) {
    const float score = scores[box];
    if (least && !(score > *least)) continue;
    candidates.push_back(
        {std::isnan(score) ? -std::numeric_limits<float>::infinity() : score, box});
  }
  return candidates;
}

/// A heap, since most candidates are never reached.
Shape take_boxes(const float* corners, std::vector<Candidate> heap, float limit, int64_t most) {
  Shape numbers;
  std::vector<Box> taken;
  std::make_heap(heap.begin(), heap.end());
  for (; !heap.empty() && std::ssize(taken) < most; heap.pop_back()) {
    if (heap.size() % 1024 == 0) poll_cancellation();
    std::pop_heap(heap.begin(), heap.end());
    const Box box(corners + 4 * heap.back().box);
    if (std::ranges::any_of(taken, [&](const Box& other) { return box.overlaps(other, limit); })) {
      continue;
    }
    taken.push_back(box);
    numbers.push_back(heap.back().box);
  }
  return numbers;
}

}  // namespace

Facts Suppress::infer(Inputs inputs) const {
  const Value scores = inputs[1];
  if (scores.rank() != 3 || !ask_equal(inputs[0].shape(), {scores.size(0), scores.size(2), 4})) {
    fail("boxes of shape ", inputs[0].shape(), " do not fit scores of shape ", scores.shape());
  }
  const Dim room = scores.size(0) * scores.size(1) * ask_clamp(most, 0, scores.size(2));
  return {{DType::I64, {room, 3}}, {DType::I64, {}}};
}

void Suppress::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const auto [batch, classes, boxes] = AroundAxis(call.inputs[1].shape(), 1);
  const float limit = *first_element<float>(call.inputs[2]);
  if (!(limit >= 0 && limit <= 1)) fail("the overlap ", limit, " is not between 0 and 1");
  std::optional<float> least;
  if (call.inputs.size() > 3) least = *first_element<float>(call.inputs[3]);

  // Each class fills its own share of the table, and the shares are then closed up.
  using Row = std::array<int64_t, 3>;
  Row* const table = first_element<Row>(call.outputs[0]);
  const int64_t share = std::clamp<int64_t>(call.sizes(most), 0, boxes);
  Shape counts(share > 0 ? batch * classes : 0);
  for_ranges(std::ssize(counts), boxes, [&](int64_t first, int64_t last) {
    for (int64_t item = first; item < last; ++item) {
      const auto scores = call.inputs[1].values<float>().subspan(item * boxes, boxes);
      const float* const corners =
          first_element<float>(call.inputs[0]) + item / classes * boxes * 4;
      for (const int64_t box : take_boxes(corners, candidates_of(scores, least), limit, share)) {
        table[item * share + counts[item]++] = {item / classes, item % classes, box};
      }
    }
  });
  int64_t total = 0;
  for (int64_t item = 0; item < std::ssize(counts); total += counts[item++]) {
    std::memmove(table + total, table + item * share, counts[item] * sizeof(Row));
  }
  *first_element<int64_t>(call.outputs[1]) = total;
}

}  // namespace infer
