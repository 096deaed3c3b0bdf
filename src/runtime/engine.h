#pragma once

#include <atomic>
#include <set>

#include "core/heap.h"
#include "core/weight_store.h"
#include "runtime/plan_builder.h"
#include "runtime/plan_cache.h"

namespace infer {

/// What all the contexts of one model share: its source and weights, and the plans and bindings
/// made so far. Any number of threads may use it at once.
class Engine {
 public:
  using SourceLoader = std::function<std::unique_ptr<Source>(WeightStore&)>;

  struct Statistics {
    int64_t plans_built;
    int64_t shapes_bound;
    int64_t weights_packed;
    int64_t cache_hits;
    int64_t cache_misses;
  };

  /// Limits of zero mean the defaults.
  Engine(std::shared_ptr<const Backend> device, size_t memory_limit, bool optimize,
         const SourceLoader& load, size_t cache_limit = 0, int host_threads = 0);
  /// An engine for a source that reads the weights of other engines. It shares the device, the heap
  /// and the folded weights of the first, and has its settings.
  Engine(std::span<const Engine* const> parts, std::shared_ptr<const Source> source);
  /// An engine for an experiment on a model, whose weights must be locked for as long as it lives.
  Engine(const Engine& model, std::shared_ptr<const Source> source,
         std::shared_ptr<const Backend> device, Rewriter rewriter);

  const Source& source() const { return *source_; }
  const std::shared_ptr<const Source>& shared_source() const { return source_; }
  const CallChecker& checker() const { return checker_; }
  const Backend& device() const { return *device_; }
  const std::shared_ptr<const Backend>& shared_device() const { return device_; }
  bool optimizes() const { return optimize_; }
  Heap& heap() const { return *heap_; }
  PlanCache& cache() { return cache_; }
  Statistics statistics();

  /// Makes other threads wait with building their plans.
  std::vector<std::unique_lock<std::timed_mutex>> lock_weights();

  /// A plan for the call whose guards admit `sizes`, built if none is cached.
  std::shared_ptr<const Plan> plan_for(const Call& call, const Shape& sizes);
  void count_binding() { ++shapes_bound_; }
  /// A call is a hit if all its stages were bound already.
  void count_call(bool is_hit) { ++(is_hit ? cache_hits_ : cache_misses_); }

  /// Empties the cache, and hands the pages that are then free back to the system.
  void release_memory();

 private:
  struct Weights {
    std::timed_mutex mutex;  // Only a build touches them.
    WeightStore store;
  };

  Rewriter usual_rewriter() const;

  std::shared_ptr<Heap> heap_;
  std::shared_ptr<const Backend> device_;
  std::shared_ptr<const Backend> host_;  // For what the device declines.
  bool optimize_;
  Rewriter rewriter_;
  std::shared_ptr<Weights> weights_ = std::make_shared<Weights>();
  std::set<std::shared_ptr<Weights>> all_weights_{weights_};  // In the order of locking.
  std::shared_ptr<const Source> source_;
  CallChecker checker_;
  PlanCache cache_;
  std::atomic<int64_t> plans_built_ = 0;
  std::atomic<int64_t> shapes_bound_ = 0;
  std::atomic<int64_t> cache_hits_ = 0;
  std::atomic<int64_t> cache_misses_ = 0;
};

}  // namespace infer
