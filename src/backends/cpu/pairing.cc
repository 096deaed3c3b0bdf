#include "backends/cpu/pairing.h"

#include "backends/cpu/processor.h"

namespace infer::cpu {

double Pairing::gain(const Panels& panels) {
  // Measured costs for one row, in multiply-adds of a vector.
  constexpr double kRow = 30;
  constexpr double kLeftVector = 8;
  constexpr double kResultVector = 3;
  constexpr double kTerm = 0.75;
  const auto depth = double(panels.depth);
  const auto vectors = double(ceil_div(panels.columns, panels.lanes));
  const double paired =
      kRow + depth / double(panels.lanes) * kLeftVector + vectors * (depth * kTerm + kResultVector);
  return processor().has_spare_adders ? std::max(1.0, vectors * depth / paired) : 1;
}

Pairing::Pairing(const Threads& threads, const PackedMatrix& weights, int64_t rows,
                 int64_t block_rows, Scratch& scratch)
    : panels_(weights.panels()),
      balance_(weights.balance(threads)),
      is_balanced_(weights.is_balanced()),
      pairs_(rows > 8),  // Fewer wait for the weights to arrive, however they are multiplied.
      // An odd number of vectors, so that rows do not fall into the same cache sets.
      row_step_(((ceil_div(panels_.depth, panels_.lanes) + 1) | 1) * panels_.lanes),
      left_rows_(
          scratch.add(block_rows * int64_t{sizeof(BalancedRow) / sizeof(float)}, threads.count())),
      left_(scratch.add(checked_mul(block_rows, row_step_), threads.count())) {
  row_offsets_.reserve(block_rows);
  for (int64_t row = 0; row < block_rows; ++row) row_offsets_.push_back(row * row_step_);
}

BalancedRow* Pairing::left_rows(const Frame& frame, int worker) const {
  return reinterpret_cast<BalancedRow*>(left_rows_.in(frame, worker));
}

void Pairing::prepare_left(const PanelProduct& block, const Frame& frame, int worker) const {
  const float* const sizes = balance_->row_sizes();
  float* const left = left_.in(frame, worker);
  BalancedRow* const rows = left_rows(frame, worker);
  pairs_ ? balance_rows(block, sizes, balance_->fewest_terms(), left, row_step_, rows)
         : scale_terms(block, sizes, left, row_step_, rows);
  for (int row = static_cast<int>(block.rows), paired = row; row-- > 0;) {
    rows[row].number = row;
    if (rows[row].is_paired) std::swap(rows[row], rows[--paired]);
  }
}

void Pairing::multiply(const PanelProduct& product, int64_t first_term, const Frame& frame,
                       int worker) const {
  const int64_t panel = product.first_column / panels_.width;
  const Segment terms{first_term, product.depth()};
  const SizedPanel stored = balance_->part(panel, first_term, terms.length, product.panel);
  const bool is_last = first_term + terms.length == panels_.depth;
  PairedProduct run{product, left_rows(frame, worker), balance_->excesses(panel),
                    is_last ? stored.column_sizes : nullptr};
  run.left = left_.in(frame, worker);
  run.row_offsets = row_offsets_.data();
  run.segments = {&terms, 1};
  if (!is_balanced_) {
    // Coded weights were decoded into the start of this same buffer, and are balanced in place.
    float* const balanced = widening_buffer(stored.depth * stored.step);
    balance_panel(stored, balanced);
    run.panel = balanced;
  }
  multiply_pairs(run);
}

}  // namespace infer::cpu
