#pragma once

#include "core/job.h"
#include "core/run.h"
#include "runtime/engine.h"
#include "runtime/state.h"

namespace infer {

/// Runs calls of one engine, one at a time, in an arena that it keeps from call to call.
class Executor final : Run {
 public:
  /// Called after each step, with the seconds that it took.
  using Observer = std::function<void(const Step&, double)>;

  explicit Executor(Engine& engine);

  /// An output named in `into` is written there.
  NamedTensors run(const NamedTensors& inputs, const Selection& selection,
                   const NamedTensors& into);

  /// Does ahead of time what a call with these inputs, which need no data, would find in the cache.
  void prepare(const NamedTensors& inputs, const Selection& selection);
  /// Calls `contains` or `remove` on the call that `prepare` would make. It builds no plan.
  bool ask_cache(bool (PlanCache::*question)(const Call&), const NamedTensors& inputs,
                 const Selection& selection);
  /// Lets go of the arena, and of all else that is kept from call to call.
  void release_memory();

  State& state() { return state_; }
  void set_seed(std::uint64_t seed);
  Cancellation& cancellation() { return cancellation_; }
  void observe(Observer observer) { observer_ = std::move(observer); }
  /// The stages of the last call that succeeded.
  std::vector<std::shared_ptr<const Binding>> bindings() const;

 private:
  /// However a call ends, the caller's tensors are let go.
  struct LetGo {
    void operator()(Executor* self) const;
  };

  struct HeldStage : Fitted {
    /// The cache's count of removals when it was last known to have all this.
    std::optional<size_t> kept_at;
  };

  void run_body(const std::shared_ptr<const Source>& body, std::uint64_t turn,
                std::span<const Tensor> inputs, std::vector<Tensor>& outputs) override;
  void fill_call(const NamedTensors& inputs, const Selection& selection, const NamedTensors& into,
                 StateStart& start);
  /// Fills `call_`, with the state, and calls `attempt` until one start of the state lets it pass.
  template <class Attempt>
  void make_call(const NamedTensors& inputs, const Selection& selection, const NamedTensors& into,
                 const Attempt& attempt);
  /// Runs `call_`, and leaves the results in `outputs_`.
  void execute(const NamedTensors& into);
  void choose_plan();
  void use_plan(std::shared_ptr<const Plan> plan);
  void check_destinations(const NamedTensors& into) const;
  bool is_bound(size_t stage, const Shape& sizes) const;
  /// Returns false, with `sizes_` at the first values that the plan's guards refuse, if it fails.
  bool try_plan(const NamedTensors& into);
  Fitted bind_stage(size_t number);
  /// Fits a stage to `sizes_`, and puts its hoisted results among the buffers.
  const Binding& enter_stage(size_t number);
  void reserve_arena(const Binding& binding);
  void make_fresh_tensors(const Binding& binding, const NamedTensors& into);
  void run_steps(const Binding& binding);
  Address resolve(const Reference& reference) const;
  void download_outputs();
  const std::string& output_name(size_t index) const;

  Engine& engine_;
  Cancellation cancellation_;
  Observer observer_;
  State state_;
  Buffer arena_;
  size_t arena_bytes_ = 0;

  // The last call's plan, which the next call most likely fits too.
  std::shared_ptr<const Plan> plan_;
  std::vector<HeldStage> stages_;
  std::unordered_map<const Source*, std::unique_ptr<Executor>> bodies_;  // Of its loops.

  // The call in progress. These are members so that their memory is reused.
  Call call_;
  std::span<const std::string> on_device_;  // The outputs that stay there.
  Shape sizes_;
  bool has_missed_ = false;                      // Whether it has had to bind a stage.
  std::vector<Buffer> buffers_;                  // By slot, for those outside the arena.
  std::vector<std::pair<Tensor, int>> outputs_;  // Each with its slot.
  std::vector<Address> addresses_;
};

}  // namespace infer
