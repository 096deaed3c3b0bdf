#include "core/polynomial.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "core/checked.h"
#include "core/limits.h"

namespace infer {

Polynomial constant_polynomial(int64_t value) {
  return value == 0 ? Polynomial{} : Polynomial{{Monomial{}, value}};
}

void add_term(Polynomial& sum, const Monomial& monomial, int64_t coefficient) {
  const auto term = sum.try_emplace(monomial, 0).first;
  term->second = checked_add(term->second, coefficient);
  if (term->second == 0) sum.erase(term);
}

Polynomial add_scaled(Polynomial a, const Polynomial& b, int64_t scale) {
  for (const auto& [monomial, factor] : b) add_term(a, monomial, checked_mul(factor, scale));
  return a;
}

Polynomial multiply(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [left, left_factor] : a) {
    for (const auto& [right, right_factor] : b) {
      Monomial both;
      std::ranges::merge(left, right, std::back_inserter(both), std::greater{});
      add_term(result, both, checked_mul(left_factor, right_factor));
    }
  }
  return result;
}

std::optional<Polynomial> divide_exactly(Polynomial dividend, const Polynomial& divisor) {
  const auto& [lead, lead_factor] = *divisor.rbegin();
  Polynomial quotient;
  while (!dividend.empty()) {
    const auto& [monomial, factor] = *dividend.rbegin();
    const int64_t times = floor_div(factor, lead_factor);
    if (times * lead_factor != factor || !std::ranges::includes(monomial, lead, std::greater{}) ||
        quotient.size() > limits::kTermsInDim) {
      return std::nullopt;
    }
    Monomial rest;
    std::ranges::set_difference(monomial, lead, std::back_inserter(rest), std::greater{});
    add_term(quotient, rest, times);
    dividend = add_scaled(dividend, multiply({{rest, times}}, divisor), -1);
  }
  return quotient;
}

}  // namespace infer
