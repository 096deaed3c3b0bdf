#include "optim/rule.h"

#include <algorithm>

namespace infer {

Value Match::found(const Pattern& part) const {
  for (const auto& [term, value] : bindings_) {
    if (term == part.term()) return value;
  }
  return {};
}

Patch& Match::patch() {
  if (!patch_) patch_.emplace(rule_, root_);
  return *patch_;
}

bool Match::replace(Inputs replacements) {
  for (int slot = 0; slot < std::ssize(replacements); ++slot) {
    patch().shunt(root_.output(slot), replacements[slot]);
  }
  return true;
}

Value Match::shared_intermediate() const {
  const auto is_inside = [&](const Use& use) {
    return std::ranges::any_of(bindings_, [&](const auto& binding) {
      return binding.first->type && &binding.second.node() == use.node;
    });
  };
  for (const auto& [term, value] : bindings_) {
    if (!term->type || &value.node() == &root_) continue;
    if (!std::ranges::all_of(value.node().uses[value.slot()], is_inside)) return value;
  }
  return {};
}

Rule fusion(std::string_view name, const Pattern& pattern,
            std::function<Value(Match&)> replacement) {
  return {name, pattern, [replacement = std::move(replacement)](Match& m) {
            if (const Value shared = m.shared_intermediate()) {
              return m.decline(quote(shared.node().name), " is also read elsewhere");
            }
            const Value fused = replacement(m);
            if (!fused) return false;
            if (!ask_equal(fused.shape(), m.root().outputs[0].shape)) {
              return m.decline("a constant enlarges the result");
            }
            return m.replace(fused);
          }};
}

}  // namespace infer
