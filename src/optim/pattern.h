#pragma once

#include <functional>
#include <memory>

#include "core/graph.h"
#include "ops/functions.h"

namespace infer {

/// A shape of subgraph to look for, written as an expression. A pattern that appears twice in
/// another must match the same value both times.
class Pattern {
 public:
  struct Term {
    const std::string_view* type = nullptr;  ///< Of the operator that must produce the value.
    std::function<bool(Value)> test = {};
    std::vector<Pattern> operands = {};  ///< If there are none, any inputs will do.
    bool commutes = false;
    std::vector<Pattern> alternatives = {};
  };
  using Bindings = std::vector<std::pair<const Term*, Value>>;

  /// Matches any value.
  Pattern() : Pattern(Term{}) {}
  explicit Pattern(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}
  /// Matches a constant that is this number everywhere, as closely as float32 can be written.
  Pattern(double number);  // NOLINT(google-explicit-constructor)

  const Term* term() const { return term_.get(); }
  /// The operator types that a match can end in. Null stands for all.
  std::vector<const std::string_view*> root_types() const;
  /// On success, `bindings` holds what each term matched.
  bool match(Value value, Bindings& bindings) const;

 private:
  std::shared_ptr<const Term> term_;
};

namespace patterns {

/// The output of a `T` with these inputs, or with any if none are given.
template <class T>
Pattern op(std::initializer_list<Pattern> operands = {}) {
  return Pattern({.type = &T::kName, .operands = operands});
}
Pattern call(Fn fn, std::vector<Pattern> operands);
/// The first alternative that lets the whole match.
Pattern either(std::vector<Pattern> alternatives);
/// A constant that is one number everywhere.
Pattern any_number();

inline Pattern operator+(const Pattern& a, const Pattern& b) { return call(Fn::Add, {a, b}); }
inline Pattern operator-(const Pattern& a, const Pattern& b) { return call(Fn::Sub, {a, b}); }
inline Pattern operator*(const Pattern& a, const Pattern& b) { return call(Fn::Mul, {a, b}); }
inline Pattern operator/(const Pattern& a, const Pattern& b) { return call(Fn::Div, {a, b}); }

/// `x * factor`, or `x / (1 / factor)`.
Pattern scaled(const Pattern& x, double factor);
/// `a * b * factor`, grouped in any way.
Pattern scaled_product(const Pattern& a, const Pattern& b, double factor);

}  // namespace patterns
}  // namespace infer
