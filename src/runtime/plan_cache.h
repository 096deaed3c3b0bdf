#pragma once

#include "runtime/cache.h"
#include "runtime/call.h"
#include "runtime/hoisted.h"

namespace infer {

/// A stage that is ready for some sizes.
struct Fitted {
  std::shared_ptr<const Binding> binding;
  std::shared_ptr<const HoistedResults> hoisted;  ///< Null if they have to be computed.
};

/// The plans of a model and their bindings, for many threads at once. Each kind gets half the
/// bound.
class PlanCache {
 public:
  explicit PlanCache(size_t bound);

  size_t bound() const { return plans_.bound() + stages_.bound(); }
  size_t bytes() const { return plans_.bytes() + stages_.bytes(); }
  /// While this stays the same, all that was kept is still here.
  size_t removals() const { return plans_.removals() + stages_.removals(); }

  /// The most recently used plan for the call whose guards admit `sizes`, or null.
  std::shared_ptr<const Plan> find_plan(const Call& call, const Shape& sizes);
  bool has_plan_of(const Source& source);
  void keep(const std::shared_ptr<const Plan>& plan);

  /// Empty if nothing is kept for these sizes.
  Fitted find_stage(const Plan& plan, const Shape& sizes);
  /// Keeps as much of it as the bound allows, and its plan.
  void keep(Fitted stage);

  // These concern the stages that are fitted to the sizes of the call's inputs.
  bool contains(const Call& call);
  bool remove(const Call& call);

  void clear();

 private:
  Cache<Plan> plans_;
  Cache<Fitted> stages_;
};

}  // namespace infer
