#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace infer {

/// A product of atoms, by their numbers in descending order. The empty product is 1.
using Monomial = std::vector<int>;

/// A sum of monomials with non-zero integer coefficients. Its last term is the leading one.
using Polynomial = std::map<Monomial, std::int64_t>;

Polynomial constant_polynomial(std::int64_t value);
void add_term(Polynomial& sum, const Monomial& monomial, std::int64_t coefficient);
/// `a + scale * b`.
Polynomial add_scaled(Polynomial a, const Polynomial& b, std::int64_t scale);
Polynomial multiply(const Polynomial& a, const Polynomial& b);
/// The quotient, if the division leaves nothing over.
std::optional<Polynomial> divide_exactly(Polynomial dividend, const Polynomial& divisor);

}  // namespace infer
