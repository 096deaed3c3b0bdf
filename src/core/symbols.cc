#include "core/symbols.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/checked.h"
#include "core/job.h"
#include "core/limits.h"

namespace infer {
namespace {

bool holds(Guard guard, const Sizes& sizes) {
  try {
    const int64_t value = sizes(*guard.formula);
    switch (guard.relation) {
      case Guard::Relation::Zero: return value == 0;
      case Guard::Relation::NotZero: return value != 0;
      default: return value > 0;
    }
  } catch (const Error&) {
    return false;  // The formula overflows, so these sizes are not the ones that it was made for.
  }
}

int last_symbol_of(Dim dim) { return dim.formula() ? dim.formula()->last_symbol : -1; }
int weight_of(Dim dim) { return dim.formula() ? dim.formula()->weight : 0; }

/// What guards have made of it. If that is a constant, it is no longer tied to the graph.
Dim simplest(Dim dim) { return dim.formula() ? Dim(*dim.formula()) : Dim(dim.hint()); }

}  // namespace

Polynomial terms_of(Dim dim) {
  const Formula* formula = dim.formula();
  return formula ? *formula->terms : constant_polynomial(dim.hint());
}

Dim Symbols::add(std::string name, int64_t hint) {
  atoms_.push_back({.symbol = count()});
  names_.push_back(std::move(name));
  hints_.push_back(hint);
  const Dim symbol = atom_as_dim(static_cast<int>(atoms_.size()) - 1);
  const bool is_ordinary = (1 < hint && hint < kUnbounded) || (-kUnbounded < hint && hint < -1);
  if (!is_ordinary) return ask_value(symbol);
  hint > 0 ? ask_less(1, symbol) : ask_less(symbol, -1);
  return symbol;
}

Dim Symbols::at(int number) {
  return atom_as_dim(
      static_cast<int>(std::ranges::find(atoms_, number, &Atom::symbol) - atoms_.begin()));
}

Dim Symbols::intern(Polynomial terms) {
  if (terms.empty()) return 0;
  if (terms.rbegin()->first.empty()) return terms.begin()->second;
  if (const auto known = interned_.find(terms); known != interned_.end()) {
    return simplest(Dim(*known->second));
  }
  Formula formula{.symbols = this, .terms = &terms, .last_symbol = -1};
  for (const auto& [monomial, factor] : terms) {
    for (const int number : monomial) {
      const auto& [symbol, dividend, divisor] = atoms_[number];
      formula.last_symbol = std::max(
          {formula.last_symbol, symbol, last_symbol_of(dividend), last_symbol_of(divisor)});
      formula.weight += 1 + weight_of(dividend) + weight_of(divisor);
    }
  }
  formula.hint = hints()(formula);
  if (formula.weight > limits::kTermsInDim) {
    // Products of sums grow without bound. Fixing the factors costs only a plan for each shape.
    for (const auto& [monomial, factor] : terms) {
      for (const int number : monomial) {
        const auto& [symbol, dividend, divisor] = atoms_[number];
        ask_value(symbol >= 0 ? atom_as_dim(number) : dividend);
        ask_value(divisor);
      }
    }
    return formula.hint;
  }
  Formula& stored = formulas_.emplace_back(formula);
  stored.terms = &interned_.emplace(std::move(terms), &stored).first->first;
  stored.canonical = Dim(stored);
  return stored.canonical;
}

Dim Symbols::calculate(Dim a, char sign, Dim b) {
  const auto address = [](Dim dim) { return std::bit_cast<int64_t>(dim.formula()); };
  const std::array<int64_t, 5> key{address(a), address(b), a.hint(), b.hint(), sign};
  if (const auto known = calculated_.find(key); known != calculated_.end()) {
    return simplest(known->second);
  }
  const Dim result =
      intern(sign == '*' ? multiply(terms_of(a), terms_of(b))
                         : add_scaled(terms_of(a), terms_of(b), sign == '+' ? 1 : -1));
  calculated_.emplace(key, result);
  return result;
}

Dim Symbols::quotient_atom(Dim dividend, Dim divisor) {
  const auto [entry, is_new] =
      quotients_.try_emplace({terms_of(dividend), terms_of(divisor)}, int(atoms_.size()));
  if (is_new) atoms_.push_back({.dividend = dividend, .divisor = divisor});
  return atom_as_dim(entry->second);
}

void Symbols::guard(const Formula& formula, Guard::Relation relation) {
  if (!known_guards_.insert({&formula, relation}).second) return;
  guards_.push_back({&formula, relation});
  if (relation == Guard::Relation::Zero) replace_a_symbol_in(formula);
}

/// Solves `zero = 0` for its latest symbol, if that can be done, and rewrites every formula. Only
/// the latest may go, or a size could come to need a symbol that has no value yet.
void Symbols::replace_a_symbol_in(const Formula& zero) {
  const auto is_latest = [&](const auto& term) {
    return term.first.size() == 1 && atoms_[term.first[0]].symbol == zero.last_symbol;
  };
  const auto term = std::ranges::find_if(*zero.terms, is_latest);
  if (term == zero.terms->end()) return;
  const auto scaled = divide_exactly(*zero.terms, constant_polynomial(term->second));
  if (!scaled) return;
  const int atom = term->first[0];
  const Dim replacement = intern(add_scaled({{{atom}, 1}}, *scaled, -1));
  if (last_symbol_of(replacement) >= zero.last_symbol) return;

  poll_cancellation();
  const auto may_need_it = [&](const auto& each) {
    return std::ranges::any_of(each.first,
                               [&](int n) { return n == atom || atoms_[n].symbol < 0; });
  };
  // A quotient's parts were interned before it, so they are already rewritten when it is reached.
  const size_t existing = formulas_.size();
  for (size_t index = 0; index < existing; ++index) {
    Formula& formula = formulas_[index];
    if (formula.last_symbol >= zero.last_symbol && formula.canonical.formula() == &formula &&
        std::ranges::any_of(*formula.terms, may_need_it)) {
      formula.canonical = substitute(formula, atom, replacement);
    }
  }
  // Many guards now say the same, such as those on the lengths of the layers of a cache.
  for (const Guard old : std::exchange(guards_, {})) {
    const Formula* const rewritten = old.formula->canonical.formula();
    if (old.relation == Guard::Relation::Zero || rewritten == old.formula) {
      guards_.push_back(old);
    } else if (rewritten) {
      guard(*rewritten, old.relation);
    }
  }
}

Dim Symbols::substitute(const Formula& formula, int atom, Dim replacement) {
  Polynomial sum;
  for (const auto& [monomial, factor] : *formula.terms) {
    Polynomial term = constant_polynomial(factor);
    for (const int number : monomial) {
      const auto& [symbol, dividend, divisor] = atoms_[number];
      if (number == atom) {
        term = multiply(term, terms_of(replacement));
      } else {
        term = multiply(
            term, symbol < 0 ? terms_of(floor_div(dividend, divisor)) : Polynomial{{{number}, 1}});
      }
    }
    sum = add_scaled(std::move(sum), term, 1);
  }
  return intern(std::move(sum));
}

bool Symbols::admit(std::span<const int64_t> values, size_t checked) const {
  return std::ranges::all_of(guards_, [&](Guard guard) {
    const size_t last = guard.formula->last_symbol;
    return last < checked || last >= values.size() || holds(guard, Sizes(values));
  });
}

std::string Symbols::describe(const Formula& formula) const {
  std::string text;
  for (auto term = formula.terms->rbegin(); term != formula.terms->rend(); ++term) {
    const auto& [monomial, factor] = *term;
    std::vector<std::string> parts;
    if (monomial.empty() || (factor != 1 && factor != -1)) {
      parts.push_back(cat(factor).substr(factor < 0 ? 1 : 0));
    }
    for (const int number : monomial) {
      const auto& [symbol, dividend, divisor] = atoms_[number];
      parts.push_back(symbol >= 0 ? names_[symbol]
                                  : cat("floor((", dividend, ")/(", divisor, "))"));
    }
    if (!text.empty()) text += factor < 0 ? " - " : " + ";
    if (text.empty() && factor < 0) text += '-';
    text += join(parts, "*");
  }
  return text;
}

std::vector<std::string> Symbols::describe_guards() const {
  constexpr std::array kRelations{" = 0", " != 0", " > 0"};
  std::vector<std::string> lines;
  for (const auto& [formula, relation] : guards_) {
    lines.push_back(describe(*formula) + kRelations[static_cast<int>(relation)]);
  }
  return lines;
}

}  // namespace infer
