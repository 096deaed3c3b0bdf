#include "api/term.h"

#include <algorithm>

#include "api/model_impl.h"

namespace infer {

/// It takes over the operands of those that die with it, since a chain may be deeper than the
/// stack.
Lazy::Impl::~Impl() {
  while (!operands.empty()) {
    const Lazy last = std::move(operands.back());
    operands.pop_back();
    if (last.impl().use_count() > 1) continue;
    std::ranges::move(std::exchange(last.impl()->operands, {}), std::back_inserter(operands));
  }
}

Lazy make_term(Term::Work work, std::vector<Lazy> operands) {
  return Lazy(std::make_shared<const Term>(std::move(work), std::move(operands)));
}

Lazy call_with(const Model& model, const LazyOutputs& given) {
  Term::ModelCall work{model, {}};
  std::vector<Lazy> operands;
  for (const auto& [name, value] : given) {
    work.given.push_back(name);
    operands.push_back(value);
  }
  return make_term(std::move(work), std::move(operands));
}

Lazy result_of(const Lazy& several, std::string name) {
  return make_term(Term::Result{std::move(name)}, {several});
}

std::vector<Lazy> weighted_gradients(const Lazy& of, const Lazy& weights,
                                     const std::vector<Lazy>& with_respect_to) {
  if (with_respect_to.empty()) fail("a gradient needs something to be taken with respect to");
  std::vector<Lazy> operands{of, weights};
  operands.insert(operands.end(), with_respect_to.begin(), with_respect_to.end());
  const Lazy all = make_term(Term::Gradients{}, std::move(operands));
  std::vector<Lazy> each;
  while (each.size() < with_respect_to.size()) each.push_back(result_of(all, cat(each.size())));
  return each;
}

const NamedSource& named_source(const Model& model) {
  return dynamic_cast<const NamedSource&>(model.impl()->source());
}

const Port* find_port(const std::vector<Port>& ports, std::string_view name) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  return port == ports.end() ? nullptr : &*port;
}

}  // namespace infer
