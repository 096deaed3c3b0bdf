#pragma once

#include <atomic>

#include "core/heap.h"
#include "core/weight_store.h"
#include "runtime/binding.h"
#include "runtime/cache.h"
#include "runtime/call.h"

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
  };

  Engine(std::unique_ptr<Device> device, size_t memory_limit, bool optimize,
         const SourceLoader& load);

  const Source& source() const { return *source_; }
  const std::shared_ptr<const Source>& shared_source() const { return source_; }
  const CallChecker& checker() const { return checker_; }
  const Device& device() const { return *device_; }
  Heap& heap() const { return *heap_; }
  Statistics statistics();

  /// A plan for the call whose guards admit `sizes`, built if none is cached.
  std::shared_ptr<const Plan> plan_for(const Call& call, const Shape& sizes);
  /// The stage after `previous`, or the first, fitted to `sizes`.
  std::shared_ptr<const Binding> binding_for(const std::shared_ptr<const Plan>& plan,
                                             const Binding* previous, const Shape& sizes);

 private:
  std::shared_ptr<Heap> heap_;
  std::unique_ptr<Device> device_;
  bool optimize_;
  std::timed_mutex build_mutex_;  // Guards the weights, which only a build touches.
  WeightStore weights_;
  std::shared_ptr<const Source> source_;
  CallChecker checker_;
  Cache<Plan> plans_;
  Cache<Binding> bindings_;
  std::atomic<int64_t> plans_built_ = 0;
  std::atomic<int64_t> shapes_bound_ = 0;
};

}  // namespace infer
