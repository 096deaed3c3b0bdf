#include "runtime/plan_cache.h"

namespace infer {
namespace {

/// One call may need several plans, and would build them all each time if they pushed each other
/// out.
constexpr size_t kSparedPlans = 4;

/// An entry keeps its plan alive, so the address cannot come to mean another plan.
Shape key_of(const Plan& plan, Shape sizes = {}) {
  sizes.insert(sizes.begin(), std::bit_cast<int64_t>(&plan));
  return sizes;
}

bool is_for(const Call& call, const Plan& plan) {
  return plan.source == call.source && plan.signature == call.signature;
}

auto fitted_to(const Call& call) {
  return [&call](const Fitted& stage) {
    return is_for(call, stage.binding->plan()) &&
           std::equal(call.sizes.begin(), call.sizes.end(), stage.binding->values().begin());
  };
}

}  // namespace

PlanCache::PlanCache(size_t bound) : plans_(bound / 2, kSparedPlans), stages_(bound / 2, 0) {}

std::shared_ptr<const Plan> PlanCache::find_plan(const Call& call, const Shape& sizes) {
  return plans_.find_if(
      [&](const Plan& plan) { return is_for(call, plan) && plan.symbols->admit(sizes); });
}

bool PlanCache::has_plan_of(const Source& source) {
  return plans_.contains([&](const Plan& plan) { return plan.source.get() == &source; });
}

void PlanCache::keep(const std::shared_ptr<const Plan>& plan) {
  if (plan->is_probe) return;
  for (const auto& evicted : plans_.insert(key_of(*plan), plan, plan->memory_bytes)) {
    stages_.remove_if([&](const Fitted& stage) { return stage.binding->shared_plan() == evicted; });
  }
}

Fitted PlanCache::find_stage(const Plan& plan, const Shape& sizes) {
  const auto found = stages_.find(key_of(plan, sizes));
  return found ? *found : Fitted();
}

void PlanCache::keep(Fitted stage) {
  const Binding& binding = *stage.binding;
  keep(binding.shared_plan());
  size_t bytes = binding.memory_bytes();
  if (binding.plan().is_probe || bytes > stages_.bound()) return;
  if (stage.hoisted && stage.hoisted->bytes > stages_.bound() - bytes) stage.hoisted.reset();
  if (stage.hoisted) bytes += stage.hoisted->bytes;
  stages_.insert(key_of(binding.plan(), binding.values()), std::make_shared<const Fitted>(stage),
                 bytes);
}

bool PlanCache::contains(const Call& call) { return stages_.contains(fitted_to(call)); }
bool PlanCache::remove(const Call& call) { return !stages_.remove_if(fitted_to(call)).empty(); }

void PlanCache::clear() {
  const auto all = [](const auto& /*value*/) { return true; };
  stages_.remove_if(all);
  plans_.remove_if(all);
}

}  // namespace infer
