#include "ops/recurrent.h"

#include "backends/cpu/gemm.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/cells.h"

namespace infer::cpu {
namespace {

using Cell = Recurrent::Cell;

struct Items {
  int64_t first;
  int64_t count;
};

/// A batch of states times constant weights, into scratch memory.
class StateProduct {
 public:
  StateProduct(const Threads& threads, const PackedMatrix& weights, int64_t batch, Scratch& scratch)
      : weights_(weights),
        batch_(batch),
        gemm_(threads, {{batch}, {weights.panels().depth}, {{0, weights.panels().depth}}},
              weights.panels()),
        result_(scratch.add(checked_mul(batch, weights.panels().columns))) {}

  /// A part of the batch is done on this thread.
  void run(const Frame& frame, const float* states, Items items) const {
    const Panels& panels = weights_.panels();
    const Result result{result_.in(frame), panels.columns, nullptr, false};
    if (items.count == batch_) return gemm_.run(states, weights_.data(), result, frame);
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      gemm_.run_block(states, weights_.data(), result, items.first, items.count, panel);
    }
  }
  const float* row(const Frame& frame, int64_t item) const {
    return result_.in(frame) + item * weights_.panels().columns;
  }

 private:
  const PackedMatrix& weights_;
  int64_t batch_;
  Gemm gemm_;
  Scratch::Part result_;
};

/// The states live in the outputs that they end up in.
class BoundRecurrent {
 public:
  BoundRecurrent(const Recurrent& op, const Threads& threads, const Shape& output,
                 const PackedMatrix& weights, const PackedMatrix* candidate_weights)
      : op_(op),
        has_usual_functions_(!op.clip &&
                             std::ranges::equal(op.functions, Recurrent::usual_functions(op.cell),
                                                {}, &GateFunction::kind, &GateFunction::kind)),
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
    // The threads meet now and then, since only the caller notices a cancellation.
    constexpr int64_t kStepsApart = 256;
    const int64_t teams = team_count();
    for (int64_t start = 0; start < longest; start += kStepsApart) {
      const auto run_team = [&](int64_t team, int /*worker*/) {
        const int64_t first = batch_ * team / teams;
        for (int64_t step = start; step < std::min(longest, start + kStepsApart); ++step) {
          run_step(frame, lengths, step, {first, batch_ * (team + 1) / teams - first});
        }
      };
      teams == 1 ? run_team(0, 0) : threads_.for_each(teams, run_team);
    }
  }

 private:
  static const float* input(const Frame& frame, int index) {
    return pointer<float>(frame.inputs[index]);
  }
  static float* output(const Frame& frame, int index) {
    return pointer<float>(frame.outputs[index]);
  }

  /// If each core's cache can hold all the weights, each takes its own items through the steps, and
  /// none waits for another. Otherwise they share every step.
  int64_t team_count() const {
    constexpr int64_t kCachedFloats = 128 * 1024;
    constexpr int64_t kWorthSharing = 1 << 19;
    const int64_t weights = size_ * size_ * op_.gate_count();
    if (weights > kCachedFloats || weights * steps_ * batch_ < kWorthSharing) return 1;
    return std::min<int64_t>(batch_, threads_.count());
  }

  void run_step(const Frame& frame, std::span<const int64_t> lengths, int64_t step,
                Items items) const {
    // Calls `work(item, row of the sequence, gates)` for the items that have not ended.
    const auto for_items = [&](const auto& work) {
      const int64_t width = size_ * op_.gate_count();
      threads_.for_ranges(items.count, 2 * width, [&](int64_t first, int64_t last, int) {
        for (int64_t item = items.first + first; item < items.first + last; ++item) {
          if (step >= lengths[item]) continue;
          const int64_t row = op_.position(step, lengths[item]) * batch_ + item;
          work(item, row,
               Gates{op_, has_usual_functions_, input(frame, Recurrent::kProjected) + row * width,
                     gates_.row(frame, item), size_});
        }
      });
    };
    float* const states = output(frame, 1);
    gates_.run(frame, states, items);
    if (candidate_ && !op_.resets_product) {
      for_items([&](int64_t item, int64_t /*row*/, const Gates& gates) {
        reset_gru(gates, states + item * size_, kept_.in(frame) + item * size_);
      });
    }
    if (candidate_) candidate_->run(frame, op_.resets_product ? states : kept_.in(frame), items);
    for_items([&](int64_t item, int64_t row, const Gates& gates) {
      float* const hidden = states + item * size_;
      if (candidate_) {
        step_gru(gates, candidate_->row(frame, item), input(frame, Recurrent::kCandidateBias),
                 hidden);
      } else if (op_.cell == Cell::Lstm) {
        const bool peeps = frame.inputs.size() > Recurrent::kPeepholes;
        step_lstm(gates, peeps ? input(frame, Recurrent::kPeepholes) : nullptr, hidden,
                  output(frame, 2) + item * size_);
      } else {
        step_plain(gates, hidden);
      }
      std::copy_n(hidden, size_, output(frame, 0) + row * size_);
    });
  }

  const Recurrent& op_;
  bool has_usual_functions_;
  Threads threads_;
  int64_t steps_;
  int64_t batch_;
  int64_t size_;
  Scratch scratch_;
  StateProduct gates_;
  std::optional<StateProduct> candidate_;  // A GRU's last gate.
  Scratch::Part kept_;
};

/// Cells with constant weights.
class RecurrentKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<Recurrent>();
    if (!op) return false;
    const Value projected = site.inputs[Recurrent::kProjected];
    return projected.dtype() == DType::F32 && !projected.fact().is_empty() &&
           site.inputs[Recurrent::kWeights].constant() &&
           (op->cell != Cell::Gru || site.inputs[Recurrent::kCandidateWeights].constant());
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
