#include "backends/cpu/key_spans.h"

#include <cmath>
#include <limits>

#include "backends/cpu/simd/gemm.h"
#include "backends/cpu/simd/key_scores.h"
#include "backends/cpu/simd/rows.h"

namespace infer::cpu {
namespace {

/// Fixed, so that results do not depend on the number of threads.
constexpr int64_t kSpan = 128;
constexpr int64_t kMostQueries = 8;
constexpr float kShutOut = -std::numeric_limits<float>::infinity();

}  // namespace

bool KeySpans::fits(const BoundOperands& operands) {
  const Shape& queries = operands.inputs[0].shape;
  const Shape& values = operands.inputs[2].shape;
  return queries[2] == 1 && queries[1] / values[1] <= kMostQueries && queries[3] % lanes() == 0 &&
         values[3] % lanes() == 0;
}

KeySpans::KeySpans(const Attention& op, const Threads& threads, const BoundOperands& operands)
    : AttentionOperands(op, threads, operands),
      value_panels_(kSpan, values_.shape[3]),
      partial_floats_(values_.shape[3] + lanes()) {
  partials_ = scratch_.add(volume(
      {queries_.shape[0], queries_.shape[1], ceil_div(keys_.shape[2], kSpan), partial_floats_}));
}

void KeySpans::operator()(const Frame& frame) const {
  const int64_t visible = count_visible(frame);
  const int64_t spans = ceil_div(visible, kSpan);
  const int64_t key_heads = keys_.shape[0] * keys_.shape[1];
  const int64_t cost = 4 * std::min(visible, kSpan) * (keys_.shape[3] + values_.shape[3]);
  threads_.for_ranges(key_heads * spans, cost, [&](int64_t first, int64_t last, int) {
    for (int64_t task = first; task < last; ++task) {
      attend(frame, task / spans, task % spans, visible);
    }
  });
  threads_.for_ranges(key_heads * group_, spans * partial_floats_,
                      [&](int64_t first, int64_t last, int) {
                        for (int64_t query = first; query < last; ++query) {
                          merge(frame, query, spans);
                        }
                      });
}

const float* KeySpans::mask_of(const Frame& frame, int64_t item, int64_t head) const {
  if (mask_strides_.empty()) return nullptr;
  return pointer<float>(frame.inputs[3]) + dot(std::array{item, head}, mask_strides_);
}

int64_t KeySpans::count_visible(const Frame& frame) const {
  if (mask_strides_.empty()) return keys_.shape[2];
  int64_t visible = 0;
  for (int64_t item = 0; item < queries_.shape[0]; ++item) {
    for (int64_t head = 0; head < (mask_strides_[1] == 0 ? 1 : queries_.shape[1]); ++head) {
      visible = std::max(visible, visible_keys(mask_of(frame, item, head)));
    }
  }
  return visible;
}

float* KeySpans::partial(const Frame& frame, int64_t query, int64_t span) const {
  return partials_.in(frame) + (query * ceil_div(keys_.shape[2], kSpan) + span) * partial_floats_;
}

void KeySpans::attend(const Frame& frame, int64_t key_head, int64_t span, int64_t visible) const {
  const std::array start{key_head / keys_.shape[1], key_head % keys_.shape[1], span * kSpan};
  const auto [item, head, first_key] = start;
  const int64_t count = std::min(kSpan, visible - first_key);
  const float* const queries =
      pointer<float>(frame.inputs[0]) + dot(std::array{item, head * group_}, queries_.strides);
  const float* const keys = pointer<float>(frame.inputs[1]) + dot(start, keys_.strides);
  const float* const values = pointer<float>(frame.inputs[2]) + dot(start, values_.strides);

  std::array<const float*, kMostQueries> masks{};
  for (int64_t row = 0; row < group_ && !mask_strides_.empty(); ++row) {
    masks[row] = mask_of(frame, item, head * group_ + row) + first_key;
  }
  alignas(64) std::array<float, kMostQueries * kSpan> scores;
  std::array<float, kMostQueries> largest;
  score_keys({.queries = {queries, queries_.strides[1], queries_.shape[3]},
              .masks = std::span(masks).first(group_),
              .keys = {keys, keys_.strides[2], keys_.shape[3]},
              .values = {values, values_.strides[2], values_.shape[3]},
              .count = count,
              .scale = static_cast<float>(op_.scale)},
             scores.data(), kSpan, largest.data());
  masks = {};
  std::array<float, kMostQueries> totals;
  exponentiate_rows(scores.data(), count, kSpan, 1, std::span(masks).first(group_), scores.data(),
                    totals.data());

  std::array<int64_t, kMostQueries> offsets;
  for (int64_t row = 0; row < group_; ++row) {
    offsets[row] = row * kSpan;
    if (std::isnan(totals[row])) std::fill_n(&scores[offsets[row]], count, 0.0F);
    float* const summary = partial(frame, key_head * group_ + row, span) + values_.shape[3];
    summary[0] = largest[row];
    summary[1] = largest[row] == kShutOut ? 0 : totals[row];
  }
  float* const sums = partial(frame, key_head * group_, span);
  const Segment seen{0, count};
  for (int64_t panel = 0; panel < value_panels_.count(); ++panel) {
    multiply_panel({.left = scores.data(),
                    .row_offsets = offsets.data(),
                    .rows = group_,
                    .segments = {&seen, 1},
                    .panel = values + panel * value_panels_.width,
                    .panel_step = values_.strides[2],
                    .columns = value_panels_.columns_in(panel),
                    .result = {sums, partial(frame, key_head * group_ + 1, span) - sums},
                    .first_column = panel * value_panels_.width,
                    .upcoming = keys + count * keys_.strides[2],
                    .upcoming_bytes = count * keys_.shape[3] * int64_t{sizeof(float)}});
  }
}

void KeySpans::merge(const Frame& frame, int64_t query, int64_t spans) const {
  const int64_t depth = values_.shape[3];
  float largest = std::numeric_limits<float>::lowest();
  for (int64_t span = 0; span < spans; ++span) {
    largest = std::max(largest, partial(frame, query, span)[depth]);
  }
  float* const result = pointer<float>(frame.outputs[0]) + query * depth;
  float total = 0;
  for (int64_t span = 0; span < spans; ++span) {
    const float* const part = partial(frame, query, span);
    const float share = part[depth + 1] > 0 ? std::exp(part[depth] - largest) : 0;
    total += share * part[depth + 1];
    (span == 0 ? scale_row : add_scaled_row)(part, depth, share, result);
  }
  scale_row(result, depth, op_.zeroes_nan_weights && !(total > 0) ? 0 : 1 / total, result);
}

}  // namespace infer::cpu
