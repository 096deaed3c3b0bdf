#include "core/dim.h"

#include <algorithm>
#include <numeric>

#include "core/checked.h"
#include "core/symbols.h"

namespace infer {
namespace {

using Relation = Guard::Relation;

/// Null if both are constants.
Symbols* symbols_of(Dim a, Dim b) {
  const Formula* formula = a.formula() ? a.formula() : b.formula();
  return formula ? formula->symbols : nullptr;
}

Dim sum(Dim a, Dim b, int64_t scale) {
  if (Symbols* symbols = symbols_of(a, b)) return symbols->calculate(a, scale > 0 ? '+' : '-', b);
  return checked_add(a.hint(), checked_mul(b.hint(), scale));
}

/// Gives equal quotients one spelling, so that a chain of strided windows stays one division.
Dim divide_by_constant(Symbols& symbols, const Polynomial& dividend, int64_t divisor) {
  Polynomial whole;
  Polynomial rest;
  int64_t common = divisor;
  for (const auto& [monomial, factor] : dividend) {
    const int64_t times = floor_div(factor, divisor);
    add_term(whole, monomial, times);
    add_term(rest, monomial, factor - times * divisor);
    if (!monomial.empty()) common = std::gcd(common, factor - times * divisor);
  }
  const Dim outside = symbols.intern(whole);
  if (common == divisor) return outside;
  if (common > 1) {
    Polynomial reduced;
    for (const auto& [monomial, factor] : rest) add_term(reduced, monomial, factor / common);
    return outside + floor_div(symbols.intern(reduced), divisor / common);
  }
  for (const auto& [monomial, factor] : rest) {
    if (monomial.size() != 1 || factor != 1) continue;
    const Atom& inner = symbols.atom(monomial[0]);
    if (inner.symbol >= 0 || inner.divisor.constant().value_or(0) <= 0) continue;
    const Dim others = symbols.intern(add_scaled(rest, {{monomial, 1}}, -1));
    return outside + floor_div(inner.dividend + others * inner.divisor, inner.divisor * divisor);
  }
  return outside + symbols.quotient_atom(symbols.intern(rest), divisor);
}

}  // namespace

Dim Dim::resolved() const {
  Dim dim = *this;
  while (dim.formula_ && dim.formula_->canonical.formula_ != dim.formula_) {
    dim = dim.formula_->canonical;
  }
  return dim;
}

int64_t Dim::hint() const { return formula_ ? formula_->hint : constant_; }

size_t Dim::hash() const { return std::hash<int64_t>{}(hint()) * 2 + (formula() ? 1 : 0); }

Dim operator+(Dim a, Dim b) { return b == 0 ? a : sum(a, b, 1); }
Dim operator-(Dim a, Dim b) { return b == 0 ? a : sum(a, b, -1); }
Dim operator-(Dim a) { return 0 - a; }

Dim operator*(Dim a, Dim b) {
  if (a == 1) return b;
  if (b == 1) return a;
  if (Symbols* symbols = symbols_of(a, b)) return symbols->calculate(a, '*', b);
  return checked_mul(a.hint(), b.hint());
}

Dim floor_div(Dim a, Dim b) {
  Symbols* const symbols = symbols_of(a, b);
  if (!symbols || ask_equal(b, 0)) return floor_div(a.hint(), b.hint());
  if (const auto divisor = b.constant()) {
    return *divisor < 0 ? floor_div(-a, -b) : divide_by_constant(*symbols, terms_of(a), *divisor);
  }
  if (auto quotient = divide_exactly(terms_of(a), terms_of(b))) return symbols->intern(*quotient);
  return symbols->quotient_atom(a, b);
}

Dim ceil_div(Dim a, Dim b) { return ask_less(0, b) ? floor_div(a + b - 1, b) : -floor_div(-a, b); }

bool ask_equal(Dim a, Dim b) {
  if (a == b) return true;
  const bool equal = a.hint() == b.hint();
  if (Symbols* symbols = symbols_of(a, b)) {
    if (const Formula* difference = (a - b).formula()) {
      symbols->guard(*difference, equal ? Relation::Zero : Relation::NotZero);
    }
  }
  return equal;
}

bool ask_equal(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, [](Dim x, Dim y) { return ask_equal(x, y); });
}

bool ask_less(Dim a, Dim b) {
  const bool less = a.hint() < b.hint();
  const auto is_unbounded = [](Dim dim) {
    return !dim.formula() && (dim.hint() > kUnbounded || dim.hint() < -kUnbounded);
  };
  Symbols* const symbols = symbols_of(a, b);
  if (!symbols || is_unbounded(a) || is_unbounded(b)) return less;
  if (const Formula* margin = (less ? b - a : a - b + 1).formula()) {
    symbols->guard(*margin, Relation::Positive);
  }
  return less;
}

Dim ask_min(Dim a, Dim b) { return ask_less(b, a) ? b : a; }
Dim ask_max(Dim a, Dim b) { return ask_less(a, b) ? b : a; }
Dim ask_clamp(Dim value, Dim low, Dim high) { return ask_min(ask_max(value, low), high); }

int64_t ask_value(Dim dim) {
  ask_equal(dim, dim.hint());
  return dim.hint();
}

Dim ask_size(Dim dim) {
  if (dim.hint() < 0) fail("an axis would have the negative size ", dim.hint());
  return ask_less(1, dim) ? dim : ask_value(dim);
}

Dim product(std::span<const Dim> dims) {
  return std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies{});
}

Dims to_dims(std::span<const int64_t> values) { return {values.begin(), values.end()}; }

std::optional<Shape> to_constants(const Dims& dims) {
  if (std::ranges::any_of(dims, &Dim::formula)) return std::nullopt;
  return hints(dims);
}

Shape hints(const Dims& dims) {
  Shape values(dims.size());
  std::ranges::transform(dims, values.begin(), &Dim::hint);
  return values;
}

std::string to_string(Dim dim) {
  const Formula* formula = dim.formula();
  return formula ? formula->symbols->describe(*formula) : cat(dim.hint());
}

std::string to_string(const Dims& shape) { return to_string(hints(shape)); }

int64_t Sizes::operator()(Dim dim) const {
  const Formula* formula = dim.formula();
  return formula ? (*this)(*formula) : dim.hint();
}

Shape Sizes::operator()(const Dims& dims) const {
  Shape values(dims.size());
  std::ranges::transform(dims, values.begin(), [&](Dim dim) { return (*this)(dim); });
  return values;
}

int64_t Sizes::operator()(const Formula& formula) const {
  if (formula.last_symbol >= std::ssize(values_)) fail("a size was needed before it was known");
  int64_t sum = 0;
  for (const auto& [monomial, factor] : *formula.terms) {
    int64_t term = factor;
    for (const int number : monomial) {
      const auto& [symbol, dividend, divisor] = formula.symbols->atom(number);
      term = checked_mul(
          term, symbol >= 0 ? values_[symbol] : floor_div((*this)(dividend), (*this)(divisor)));
    }
    sum = checked_add(sum, term);
  }
  return sum;
}

}  // namespace infer
