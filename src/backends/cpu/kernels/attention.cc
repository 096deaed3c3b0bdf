#include "ops/attention.h"

#include <cmath>

#include "backends/cpu/gemm.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/key_spans.h"
#include "backends/cpu/simd/convert.h"
#include "backends/cpu/simd/rows.h"

namespace infer::cpu {
namespace {

/// The queries whose scores are held at once.
constexpr int64_t kBlock = 24;

/// Divides the weights by their total, and rounds them to a type of 16-bit floats.
void round_weights(float* weights, int64_t count, float total, DType dtype) {
  scale_row(weights, count, 1 / total, weights);
  std::array<uint16_t, 256> narrow;
  for (int64_t at = 0; at < count; at += std::ssize(narrow)) {
    const int64_t part = std::min<int64_t>(narrow.size(), count - at);
    from_floats(weights + at, dtype, narrow.data(), part);
    to_floats(dtype, narrow.data(), weights + at, part);
  }
}

/// Attention on inputs of known sizes. A task is a block of queries from the heads that share one
/// key head; their scores never leave the cache.
class BoundAttention : AttentionOperands {
 public:
  BoundAttention(const Attention& op, const Threads& threads, const BoundOperands& operands)
      : AttentionOperands(op, threads, operands),
        rows_(group_ * queries_.shape[2]),
        key_packer_({keys_.shape[3], keys_.shape[2]}, {1, keys_.strides[2]}),
        value_packer_({values_.shape[2], values_.shape[3]}, {values_.strides[2], 1}),
        // For a few queries, packing would cost more than it saves.
        packs_keys_(rows_ > 3),
        packs_values_(rows_ > kBlock || values_.shape[3] % lanes() != 0),
        score_step_(round_up(keys_.shape[2], lanes())),
        blocks_(ceil_div(rows_, kBlock)) {
    if (operands.inputs.size() > 4) {
      gate_strides_ = broadcast_strides(operands.inputs[4].shape, operands.inputs[4].strides);
    }
    packed_keys_ = scratch_.add(packs_keys_ ? key_packer_.panels().floats() : 0, threads.count());
    packed_values_ =
        scratch_.add(packs_values_ ? value_packer_.panels().floats() : 0, threads.count());
    scores_ = scratch_.add(kBlock * score_step_, threads.count());
    sums_ = scratch_.add(kBlock * values_.shape[3], threads.count());
  }

  size_t scratch_bytes() const { return scratch_.bytes(); }

  void operator()(const Frame& frame) const {
    const auto run_task = [&](int64_t head, int64_t block, int worker, bool is_new) {
      const int64_t row = block * kBlock;
      run_block(frame, prepare_head(frame, head, is_new, worker), row,
                std::min(kBlock, rows_ - row), worker);
    };
    const int64_t cost =
        std::min(kBlock, rows_ + 8) * score_step_ * (keys_.shape[3] + values_.shape[3]) / 16;
    threads_.for_groups(keys_.shape[0] * keys_.shape[1], blocks_, cost, run_task);
  }

 private:
  /// One key head of one item of the batch.
  struct Head {
    int64_t item;
    int64_t number;
    const float* keys;
    const float* values;
  };

  Head prepare_head(const Frame& frame, int64_t number, bool is_new, int worker) const {
    const std::array index{number / keys_.shape[1], number % keys_.shape[1]};
    const float* const keys = pointer<float>(frame.inputs[1]) + dot(index, keys_.strides);
    const float* const values = pointer<float>(frame.inputs[2]) + dot(index, values_.strides);
    float* const packed_keys = packed_keys_.in(frame, worker);
    float* const packed_values = packed_values_.in(frame, worker);
    if (packs_keys_ && is_new) key_packer_.pack(packed_keys, keys);
    if (packs_values_ && is_new) value_packer_.pack(packed_values, values);
    return {index[0], index[1], packs_keys_ ? packed_keys : keys,
            packs_values_ ? packed_values : values};
  }

  void run_block(const Frame& frame, const Head& head, int64_t first_row, int64_t rows,
                 int worker) const {
    const int64_t value_depth = values_.shape[3];
    std::array<int64_t, kBlock> query_offsets;
    std::array<int64_t, kBlock> score_offsets;
    std::array<const float*, kBlock> masks{};
    std::array<const float*, kBlock> gates{};
    std::array<int64_t, kBlock> output_offsets;
    int64_t visible = mask_strides_.empty() ? keys_.shape[2] : 0;
    for (int64_t r = 0, position = first_row / group_, member = first_row % group_; r < rows; ++r) {
      const std::array index{head.item, head.number * group_ + member, position};
      query_offsets[r] = dot(index, queries_.strides);
      score_offsets[r] = r * score_step_;
      output_offsets[r] =
          ((head.item * queries_.shape[2] + position) * queries_.shape[1] + index[1]) * value_depth;
      if (++member == group_) {
        member = 0;
        ++position;
      }
      if (mask_strides_.empty()) continue;
      masks[r] = pointer<float>(frame.inputs[3]) + dot(index, mask_strides_);
      if (!gate_strides_.empty()) {
        gates[r] = pointer<float>(frame.inputs[4]) + dot(index, gate_strides_);
      }
      if (r == 0 || masks[r] != masks[r - 1]) visible = std::max(visible, visible_keys(masks[r]));
    }
    const auto first = [rows](const auto& array) { return std::span(array).first(rows); };

    const float* const queries = pointer<float>(frame.inputs[0]);
    float* const output = pointer<float>(frame.outputs[0]);
    float* const scores = scores_.in(frame, worker);
    score(queries, first(query_offsets), head.keys, visible, scores);
    // The arithmetic of the softmax hides the wait for the next block's queries, and that of the
    // second product the wait for the output.
    const int64_t ahead = first_row + rows < rows_ ? kBlock / group_ * queries_.strides[2]
                                                   : group_ * queries_.strides[1] -
                                                         first_row / group_ * queries_.strides[2];
    prefetch_rows(queries + ahead, first(query_offsets), keys_.shape[3], false);
    for (int64_t r = 0; r < rows; ++r) {
      if (op_.tanh_scale) squash_row(scores + score_offsets[r], visible, float(*op_.tanh_scale));
      if (gates[r]) gate_row(scores + score_offsets[r], visible, gates[r]);
    }
    std::array<float, kBlock> totals;
    exponentiate_rows(scores, visible, score_step_, static_cast<float>(op_.scale), first(masks),
                      scores, totals.data());
    for (int64_t r = 0; op_.zeroes_nan_weights && r < rows; ++r) {
      if (!std::isnan(totals[r])) continue;
      std::fill_n(scores + score_offsets[r], visible, 0.0F);
      totals[r] = 1;
    }
    for (int64_t r = 0; op_.weight_type && r < rows; ++r) {
      round_weights(scores + score_offsets[r], visible, totals[r], *op_.weight_type);
      totals[r] = 1;
    }
    prefetch_rows(output, first(output_offsets), value_depth, true);
    float* const sums = sums_.in(frame, worker);
    mix(scores, first(score_offsets), head.values, visible, sums);
    divide_rows(sums, value_depth, totals.data(), output, first(output_offsets));
  }

  void score(const float* queries, std::span<const int64_t> offsets, const float* keys,
             int64_t visible, float* scores) const {
    const Panels& panels = key_packer_.panels();
    if (!packs_keys_) {
      for (size_t r = 0; r < offsets.size(); ++r) {
        dot_rows(queries + offsets[r], panels.depth, keys, keys_.strides[2], visible,
                 scores + r * score_step_);
      }
      return;
    }
    const Segment whole{0, panels.depth};
    for (int64_t panel = 0; panel * panels.width < visible; ++panel) {
      multiply_panel({.left = queries,
                      .row_offsets = offsets.data(),
                      .rows = std::ssize(offsets),
                      .segments = {&whole, 1},
                      .panel = keys + panels.offset_of(panel),
                      .panel_step = panels.step_in(panel),
                      .columns = std::min(panels.width,
                                          round_up(visible, panels.lanes) - panel * panels.width),
                      .result = {scores, score_step_},
                      .first_column = panel * panels.width});
    }
  }

  void mix(const float* weights, std::span<const int64_t> offsets, const float* values,
           int64_t visible, float* sums) const {
    const Panels& panels = value_packer_.panels();
    const Segment seen{0, visible};
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      multiply_panel(
          {.left = weights,
           .row_offsets = offsets.data(),
           .rows = std::ssize(offsets),
           .segments = {&seen, 1},
           .panel = values + (packs_values_ ? panels.offset_of(panel) : panel * panels.width),
           .panel_step = packs_values_ ? panels.step_in(panel) : values_.strides[2],
           .columns = panels.columns_in(panel),
           .result = {sums, panels.columns},
           .first_column = panel * panels.width});
    }
  }

  int64_t rows_;        // Of one key head: the heads of its group, for each position in turn.
  Shape gate_strides_;  ///< Empty if there is no gate.
  Packer key_packer_;
  Packer value_packer_;
  bool packs_keys_;
  bool packs_values_;
  int64_t score_step_;
  int64_t blocks_;
  Scratch scratch_;
  Scratch::Part packed_keys_;
  Scratch::Part packed_values_;
  Scratch::Part scores_;
  Scratch::Part sums_;
};

class AttentionKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const auto has_all_keys = [&](Value mask) {
      return ask_equal(mask.size(3), site.inputs[1].size(2));
    };
    return site.op.as<Attention>() && site.is_f32() &&
           std::ranges::all_of(site.inputs.subspan(3), has_all_keys);
  }

  explicit AttentionKernel(const Site& site)
      : threads_(site.threads), op_(*site.op.as<Attention>()) {}

  std::string name() const override { return "blocked attention"; }
  bool reads(int /*input*/, const Layout& layout) const override {
    return layout.is_dense_along(3);
  }

  Launch bind(const BoundOperands& operands) const override {
    const bool is_plain = !op_.tanh_scale && !op_.weight_type && operands.inputs.size() <= 4;
    if (is_plain && KeySpans::fits(operands)) {
      const KeySpans spans(op_, threads_, operands);
      return {spans, spans.scratch_bytes(), "spans of keys"};
    }
    const BoundAttention attention(op_, threads_, operands);
    return {attention, attention.scratch_bytes()};
  }

 private:
  Threads threads_;
  Attention op_;
};

}  // namespace

const KernelType kAttention = KernelType::of<AttentionKernel>();

}  // namespace infer::cpu
