#include "optim/pattern.h"

#include <algorithm>
#include <cmath>

#include "ops/elementwise.h"

namespace infer {
namespace {

/// What is left to match, as a list on the call stack, so that a later failure can make an earlier
/// term try its other choices.
struct Goal {
  const Pattern::Term* term;
  Value value;
  const Goal* next;
};

bool solve(const Goal* goal, Pattern::Bindings& bindings);

bool solve_operands(std::span<const Pattern> operands, Inputs values, const Goal* next,
                    Pattern::Bindings& bindings) {
  if (operands.empty()) return solve(next, bindings);
  const Goal last{operands.back().term(), values.back(), next};
  return solve_operands(operands.first(operands.size() - 1), values.first(values.size() - 1), &last,
                        bindings);
}

bool solve_parts(const Goal& goal, Pattern::Bindings& bindings) {
  const Pattern::Term& term = *goal.term;
  if (!term.alternatives.empty()) {
    return std::ranges::any_of(term.alternatives, [&](const Pattern& alternative) {
      return solve_operands({&alternative, 1}, {&goal.value, 1}, goal.next, bindings);
    });
  }
  if (term.operands.empty()) return solve(goal.next, bindings);
  const Values& inputs = goal.value.node().inputs;
  if (inputs.size() != term.operands.size()) return false;
  return solve_operands(term.operands, inputs, goal.next, bindings) ||
         (term.commutes &&
          solve_operands(term.operands, std::array{inputs[1], inputs[0]}, goal.next, bindings));
}

bool solve(const Goal* goal, Pattern::Bindings& bindings) {
  if (!goal) return true;
  const auto& [term, value, next] = *goal;
  if (term->type && term->type != value.node().op.type()) return false;
  const auto bound = std::ranges::find(bindings, term, &Pattern::Bindings::value_type::first);
  if (bound != bindings.end()) return bound->second == value && solve(next, bindings);
  if (term->test && !term->test(value)) return false;
  bindings.emplace_back(term, value);
  if (solve_parts(*goal, bindings)) return true;
  bindings.pop_back();
  return false;
}

}  // namespace

Pattern::Pattern(double number)
    : Pattern(Term{.test = [number](Value value) {
        const auto found = value.uniform();
        // Only numbers that have to be rounded get any slack, and only in the type that does so.
        const bool is_exact = static_cast<float>(number) == number || value.dtype() != DType::F32;
        return found && std::abs(*found - number) <= (is_exact ? 0 : 2e-7 * std::abs(number));
      }}) {}

std::vector<const std::string_view*> Pattern::root_types() const {
  if (term_->alternatives.empty()) return {term_->type};
  std::vector<const std::string_view*> types;
  for (const Pattern& alternative : term_->alternatives) {
    for (const std::string_view* type : alternative.root_types()) {
      if (std::ranges::count(types, type) == 0) types.push_back(type);
    }
  }
  return types;
}

bool Pattern::match(Value value, Bindings& bindings) const {
  bindings.clear();
  const Goal goal{term(), value, nullptr};
  return solve(&goal, bindings);
}

namespace patterns {

Pattern call(Fn fn, std::vector<Pattern> operands) {
  return Pattern({.type = &Elementwise::kName,
                  .test = [fn](Value value) { return function_behind(value) == fn; },
                  .operands = std::move(operands),
                  .commutes = function_of(fn).commutes});
}

Pattern either(std::vector<Pattern> alternatives) {
  return Pattern({.alternatives = std::move(alternatives)});
}

Pattern any_number() {
  return Pattern({.test = [](Value value) { return value.uniform().has_value(); }});
}

Pattern scaled(const Pattern& x, double factor) { return either({x * factor, x / (1 / factor)}); }

Pattern scaled_product(const Pattern& a, const Pattern& b, double factor) {
  return either({scaled(a * b, factor), scaled(a, factor) * b, a * scaled(b, factor)});
}

}  // namespace patterns
}  // namespace infer
