#include "runtime/engine.h"

#include <malloc.h>

#include <algorithm>

#include "backends/registry.h"
#include "core/job.h"
#include "optim/optimize.h"

namespace infer {
namespace {

size_t default_cache_limit(size_t memory_limit) {
  constexpr size_t kUsual = size_t{64} << 20;
  // Under a tight limit, what was kept for other shapes must leave room for the next one.
  return memory_limit ? std::min(kUsual, memory_limit / 4) : kUsual;
}

std::unique_ptr<Source> load_into(Heap& heap, WeightStore& weights,
                                  const Engine::SourceLoader& load) {
  const Job job(heap);
  return load(weights);
}

/// The bytes of the plan's constants that are not among those `known`.
size_t bytes_of_new_weights(const Plan& plan, std::unordered_set<const Weight*> known) {
  size_t bytes = 0;
  for (const auto& weight : plan.weights) {
    if (known.insert(weight.get()).second) bytes += weight->size() * size_of(weight->dtype());
  }
  return bytes;
}

}  // namespace

Engine::Engine(std::shared_ptr<const Backend> device, size_t memory_limit, bool optimize,
               const SourceLoader& load, size_t cache_limit, int host_threads)
    : heap_(Heap::create(memory_limit)),
      device_(std::move(device)),
      host_(device_->is_host() ? device_ : open_device("cpu", host_threads)),
      optimize_(optimize),
      rewriter_(usual_rewriter()),
      source_(load_into(*heap_, weights_->store, load)),
      checker_(*source_),
      cache_(cache_limit ? cache_limit : default_cache_limit(memory_limit)) {}

Engine::Engine(std::span<const Engine* const> parts, std::shared_ptr<const Source> source)
    : heap_(parts[0]->heap_),
      device_(parts[0]->device_),
      host_(parts[0]->host_),
      optimize_(parts[0]->optimize_),
      rewriter_(usual_rewriter()),
      weights_(parts[0]->weights_),
      source_(std::move(source)),
      checker_(*source_),
      cache_(parts[0]->cache_.bound()) {
  for (const Engine* part : parts) {
    all_weights_.insert(part->all_weights_.begin(), part->all_weights_.end());
  }
}

Engine::Engine(const Engine& model, std::shared_ptr<const Source> source,
               std::shared_ptr<const Backend> device, Rewriter rewriter)
    : heap_(model.heap_),
      device_(std::move(device)),
      host_(device_->is_host() ? device_ : model.host_),
      optimize_(model.optimize_),
      rewriter_(std::move(rewriter)),
      source_(std::move(source)),
      checker_(*source_),
      cache_(default_cache_limit(0)) {}

Rewriter Engine::usual_rewriter() const {
  return [this](Graph& graph) {
    return optimize_ ? optimize(graph, *device_) : legalize(graph, *device_);
  };
}

std::vector<std::unique_lock<std::timed_mutex>> Engine::lock_weights() {
  std::vector<std::unique_lock<std::timed_mutex>> locks;
  for (const std::shared_ptr<Weights>& weights : all_weights_) {
    auto& lock = locks.emplace_back(weights->mutex, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(20))) poll_cancellation();
  }
  return locks;
}

Engine::Statistics Engine::statistics() {
  const std::scoped_lock lock(weights_->mutex);
  return {plans_built_, shapes_bound_, weights_->store.form_count(), cache_hits_, cache_misses_};
}

std::shared_ptr<const Plan> Engine::plan_for(const Call& call, const Shape& sizes) {
  if (auto plan = cache_.find_plan(call, sizes)) return plan;

  const auto lock = lock_weights();
  // Another thread may have built it meanwhile.
  if (auto plan = cache_.find_plan(call, sizes)) return plan;
  std::unordered_set<const Weight*> known = weights_->store.weights();
  const auto plan = build_plan({weights_->store, {*device_, *host_}, rewriter_, call, sizes});
  ++plans_built_;
  // What the first plan folds are the model's weights. What a later one adds is kept for it alone.
  if (cache_.has_plan_of(*call.source)) {
    plan->memory_bytes += bytes_of_new_weights(*plan, std::move(known));
  }
  cache_.keep(plan);
  weights_->store.drop_unused();  // Those of evicted plans, and of derived models that are gone.
  heap_->trim();                  // Packing has freed the plain forms of the weights.
  return plan;
}

void Engine::release_memory() {
  const std::scoped_lock lock(weights_->mutex);
  cache_.clear();
  weights_->store.drop_unused();
  heap_->trim();
  device_->trim();
  malloc_trim(0);  // Plans, bindings and small tensors come from malloc.
}

}  // namespace infer
