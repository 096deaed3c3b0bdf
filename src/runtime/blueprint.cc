#include "runtime/blueprint.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/hash.h"
#include "runtime/plan.h"

namespace infer {
namespace {

/// All that a kernel is told of its operands.
Dims layouts_of(const Plan& plan, const Step& step) {
  Dims flat{std::ssize(step.inputs)};
  for (const auto& [slot, layout] : step.inputs) {
    flatten_fields(std::tie(layout.shape, layout.strides), flat);
  }
  for (const int number : step.outputs) {
    const Slot& slot = plan.slots[number];
    flatten_fields(std::tie(slot.dtype, slot.shape), flat);
    flatten_fields(slot.within ? slot.within->layout.strides : Dims(), flat);
  }
  return flat;
}

class LaunchFinder {
 public:
  explicit LaunchFinder(Blueprint::Launches& launches) : launches_(launches) {}

  /// The number of the step's launch, which is added if no earlier step has it.
  int find(int step, const Kernel& kernel, Dims layouts) {
    const int alike = layouts_.try_emplace(std::move(layouts), layouts_.size()).first->second;
    launches_.layouts_count = static_cast<int>(layouts_.size());
    const auto [launch, is_new] = numbers_.try_emplace({&kernel, alike}, numbers_.size());
    if (is_new) launches_.list.push_back({step, alike});
    return launch->second;
  }

 private:
  Blueprint::Launches& launches_;
  std::unordered_map<Dims, int, DimsHash> layouts_;
  std::map<std::pair<const Kernel*, int>, int> numbers_;
};

Blueprint::Source source_of(const Plan& plan, const Operand& operand) {
  if (operand.slot == Operand::kHeld) return {};
  const int home = plan.home(operand.slot);
  const Slot& slot = plan.slots[home];
  const Dim offset = operand.layout.offset * static_cast<int64_t>(size_of(slot.dtype));
  switch (slot.kind) {
    case Slot::Kind::Constant: return {{Reference::kFixed, {slot.constant.get()}}, -1, offset};
    case Slot::Kind::Arena: return {{Reference::kArena}, home, offset};
    default: return {{home}, -1, offset};
  }
}

}  // namespace

size_t DimsHash::operator()(const Dims& dims) const {
  size_t hash = 0;
  for (const Dim& dim : dims) hash = combine_hashes(hash, dim.hash());
  return hash;
}

Blueprint draw_blueprint(const Plan& plan, const Stage& stage) {
  Blueprint print;
  LaunchFinder fixed(print.fixed);
  LaunchFinder varying(print.varying);
  std::unordered_set<const Formula*> sizes;
  for (const Step& step : stage.steps) {
    Dims layouts = layouts_of(plan, step);
    const bool is_fixed =
        !step.has_symbolic_settings && std::ranges::none_of(layouts, &Dim::formula);
    const int at = static_cast<int>(print.steps.size());
    print.steps.push_back({is_fixed,
                           (is_fixed ? fixed : varying).find(at, *step.kernel, std::move(layouts)),
                           static_cast<int>(step.inputs.size() + step.outputs.size())});
    for (const Operand& input : step.inputs) print.operands.push_back(source_of(plan, input));
    for (const int slot : step.outputs) {
      print.operands.push_back(source_of(plan, plan.slots[slot].within.value_or(Operand{slot})));
      const Slot& home = plan.slots[plan.home(slot)];
      if (home.kind == Slot::Kind::Arena && home.bytes.formula() &&
          sizes.insert(home.bytes.formula()).second) {
        print.varying_bytes.push_back(home.bytes);
      }
    }
  }
  if (stage.measured) print.operands.push_back(source_of(plan, *stage.measured));
  return print;
}

}  // namespace infer
