#include "ops/recurrent.h"

#include "backends/cpu/gemm.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/cells.h"

namespace infer::cpu {
namespace {

using Cell = Recurrent::Cell;

/// A batch of states times constant weights, into scratch memory.
class StateProduct {
 public:
  StateProduct(const Threads& threads, const PackedMatrix& weights, int64_t batch, Scratch& scratch)
      : weights_(weights),
        gemm_(threads, {{batch}, {weights.panels().depth}, {{0, weights.panels().depth}}},
              weights.panels()),
        result_(scratch.add(checked_mul(batch, weights.panels().columns))) {}

  void run(const Frame& frame, const float* states) const {
    gemm_.run(states, weights_.data(), {result_.in(frame), weights_.panels().columns});
  }
  const float* row(const Frame& frame, int64_t item) const {
    return result_.in(frame) + item * weights_.panels().columns;
  }

 private:
  const PackedMatrix& weights_;
  Gemm gemm_;
  Scratch::Part result_;
};

/// The states live in the outputs that they end up in.
class BoundRecurrent {
 public:
  BoundRecurrent(const Recurrent& op, const Threads& threads, const Shape& output,
                 const PackedMatrix& weights, const PackedMatrix* candidate_weights)
      : op_(op),
        threads_(threads),
        steps_(output[0]),
        batch_(output[1]),
        size_(output[2]),
        gates_(threads, weights, batch_, scratch_) {
    if (!candidate_weights) return;
    candidate_.emplace(threads, *candidate_weights, batch_, scratch_);
    kept_ = scratch_.add(batch_ * size_);
  }

  size_t scratch_bytes() const { return scratch_.bytes(); }

  void operator()(const Frame& frame) const {
    const std::span<const int64_t> lengths(pointer<int64_t>(frame.inputs[Recurrent::kLengths]),
                                           batch_);
    Recurrent::check_lengths(lengths, steps_);
    const auto [shortest, longest] = std::ranges::minmax(lengths);
    if (shortest < steps_) std::fill_n(output(frame, 0), steps_ * batch_ * size_, 0.0F);
    std::copy_n(input(frame, Recurrent::kHidden), batch_ * size_, output(frame, 1));
    if (op_.cell == Cell::Lstm) {
      std::copy_n(input(frame, Recurrent::kMemory), batch_ * size_, output(frame, 2));
    }
    if (candidate_) std::fill_n(kept_.in(frame), batch_ * size_, 0.0F);
    for (int64_t step = 0; step < longest; ++step) run_step(frame, lengths, step);
  }

 private:
  static const float* input(const Frame& frame, int index) {
    return pointer<float>(frame.inputs[index]);
  }
  static float* output(const Frame& frame, int index) {
    return pointer<float>(frame.outputs[index]);
  }

  void run_step(const Frame& frame, std::span<const int64_t> lengths, int64_t step) const {
    // Calls `work(item, row of the sequence, gates)` for the items that have not ended.
    const auto for_items = [&](const auto& work) {
      const int64_t width = size_ * op_.gate_count();
      threads_.for_ranges(batch_, 2 * width, [&](int64_t first, int64_t last, int) {
        for (int64_t item = first; item < last; ++item) {
          if (step >= lengths[item]) continue;
          const int64_t row = op_.position(step, lengths[item]) * batch_ + item;
          work(item, row,
               Gates{input(frame, Recurrent::kProjected) + row * width, gates_.row(frame, item),
                     size_});
        }
      });
    };
    float* const states = output(frame, 1);
    gates_.run(frame, states);
    if (candidate_ && !op_.resets_product) {
      for_items([&](int64_t item, int64_t /*row*/, const Gates& gates) {
        reset_gru(gates, states + item * size_, kept_.in(frame) + item * size_);
      });
    }
    if (candidate_) candidate_->run(frame, op_.resets_product ? states : kept_.in(frame));
    for_items([&](int64_t item, int64_t row, const Gates& gates) {
      float* const hidden = states + item * size_;
      if (candidate_) {
        step_gru(gates, candidate_->row(frame, item), input(frame, Recurrent::kCandidateBias),
                 op_.resets_product, hidden);
      } else if (op_.cell == Cell::Lstm) {
        step_lstm(gates, hidden, output(frame, 2) + item * size_);
      } else {
        step_plain(gates, hidden);
      }
      std::copy_n(hidden, size_, output(frame, 0) + row * size_);
    });
  }

  const Recurrent& op_;
  Threads threads_;
  int64_t steps_;
  int64_t batch_;
  int64_t size_;
  Scratch scratch_;
  StateProduct gates_;
  std::optional<StateProduct> candidate_;  // A GRU's last gate.
  Scratch::Part kept_;
};

/// Cells with the usual functions and constant weights.
class RecurrentKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<Recurrent>();
    if (!op) return false;
    const Recurrent usual{
        .cell = op->cell, .is_reversed = op->is_reversed, .resets_product = op->resets_product};
    const Value projected = site.inputs[Recurrent::kProjected];
    return site.op == Op(usual) && projected.dtype() == DType::F32 &&
           !projected.fact().is_empty() && site.inputs[Recurrent::kWeights].constant() &&
           (op->cell == Cell::Gru ? site.inputs[Recurrent::kCandidateWeights].constant().has_value()
                                  : site.inputs.size() <= Recurrent::kPeepholes);
  }

  explicit RecurrentKernel(const Site& site)
      : threads_(site.threads), op_(*site.op.as<Recurrent>()) {
    const auto packed = [&](int input) {
      return PackedMatrix::of(*site.inputs[input].constant(), Permutation::identity(2), threads_);
    };
    weights_ = packed(Recurrent::kWeights);
    if (op_.cell == Cell::Gru) candidate_weights_ = packed(Recurrent::kCandidateWeights);
  }

  std::string name() const override { return "gemm steps"; }
  bool holds(int input) const override {
    return input == Recurrent::kWeights ||
           (input == Recurrent::kCandidateWeights && candidate_weights_);
  }

  Launch bind(const BoundOperands& operands) const override {
    const BoundRecurrent bound(op_, threads_, operands.outputs[0], *weights_,
                               candidate_weights_.get());
    return {bound, bound.scratch_bytes()};
  }

 private:
  Threads threads_;
  Recurrent op_;
  std::shared_ptr<const PackedMatrix> weights_;
  std::shared_ptr<const PackedMatrix> candidate_weights_;
};

}  // namespace

const KernelType kRecurrent = KernelType::of<RecurrentKernel>();

}  // namespace infer::cpu
