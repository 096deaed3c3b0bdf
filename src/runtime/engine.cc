#include "runtime/engine.h"

#include <algorithm>

#include "core/job.h"
#include "runtime/plan_builder.h"

namespace infer {
namespace {

constexpr size_t kMostPlans = 32;
/// A loop's body is a small part of a model, and one call may need a few plans for each.
constexpr size_t kBodiesInPlan = 16;
constexpr size_t kBindingBytes = size_t{32} << 20;

std::unique_ptr<Source> load_into(Heap& heap, WeightStore& weights,
                                  const Engine::SourceLoader& load) {
  const Job job(heap);
  return load(weights);
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Engine::Engine(std::unique_ptr<Device> device, size_t memory_limit, bool optimize,
               const SourceLoader& load)
    : heap_(Heap::create(memory_limit)),
      device_(std::move(device)),
      optimize_(optimize),
      source_(load_into(*heap_, weights_, load)),
      checker_(*source_),
      plans_(kMostPlans * kBodiesInPlan),
      // Under a tight limit, what was kept for other shapes must leave room for the next one.
      bindings_(memory_limit ? std::min(kBindingBytes, memory_limit / 8) : kBindingBytes) {}

Engine::Statistics Engine::statistics() {
  const std::scoped_lock lock(build_mutex_);
  return {plans_built_, shapes_bound_, weights_.form_count()};
}

std::shared_ptr<const Plan> Engine::plan_for(const Call& call, const Shape& sizes) {
  const Shape prefix = joined({std::ssize(call.signature)}, call.signature);
  const auto fits = [&](const Shape& key, const Plan& plan) {
    return plan.source == call.source && key.size() > prefix.size() &&
           std::equal(prefix.begin(), prefix.end(), key.begin()) && plan.symbols->admit(sizes);
  };
  if (auto plan = plans_.find_if(fits)) return plan;

  std::unique_lock lock(build_mutex_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(20))) poll_cancellation();
  if (auto plan = plans_.find_if(fits)) return plan;  // Another thread may have built it meanwhile.
  auto plan = build_plan({weights_, *device_, optimize_, call, sizes});
  const int64_t number = ++plans_built_;
  const size_t cost = call.source == source_ ? kBodiesInPlan : 1;
  if (!plan->is_probe && plans_.insert(joined(prefix, {number}), plan, cost)) {
    bindings_.clear();  // They would keep the evicted plan alive, and its weights.
    weights_.drop_unused();
  }
  heap_->trim();  // Packing has freed the plain forms of the weights.
  return plan;
}

std::shared_ptr<const Binding> Engine::binding_for(const std::shared_ptr<const Plan>& plan,
                                                   const Binding* previous, const Shape& sizes) {
  // A cached binding keeps its plan alive, so the address cannot come to mean another plan.
  const Shape key = joined({std::bit_cast<int64_t>(plan.get())}, sizes);
  if (auto binding = bindings_.find(key)) return binding;
  auto binding = std::make_shared<const Binding>(plan, previous, sizes, *device_);
  ++shapes_bound_;
  if (!plan->is_probe) bindings_.insert(key, binding, binding->memory_bytes());
  return binding;
}

}  // namespace infer
