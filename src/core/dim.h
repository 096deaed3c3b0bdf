#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/small_vector.h"
#include "infer/tensor.h"

namespace infer {

struct Formula;

/// An integer that may depend on symbols: a size, an offset, or an element of a small tensor.
///
/// Formulas are interned and canonical, so `==` is cheap, and true when algebra proves equality.
/// When it is false the values may still be equal; `ask_equal` settles that with a guard.
class Dim {
 public:
  Dim(std::int64_t constant = 0) : constant_(constant) {}  // NOLINT(google-explicit-constructor)
  explicit Dim(const Formula& formula) : formula_(&formula) {}

  /// Null for a constant.
  const Formula* formula() const { return formula_ ? resolved().formula_ : nullptr; }
  std::optional<std::int64_t> constant() const {
    const Dim dim = formula_ ? resolved() : *this;
    return dim.formula_ ? std::nullopt : std::optional(dim.constant_);
  }
  /// The value in the call that caused the build. No decision may rest on it without a guard,
  /// unless both outcomes are correct.
  std::int64_t hint() const;
  std::size_t hash() const;
  /// Whether it points into a graph's symbols, even if a guard has since made it a constant.
  bool is_tied_to_graph() const { return formula_ != nullptr; }

  friend bool operator==(Dim a, Dim b) {
    return a.formula() == b.formula() && a.constant() == b.constant();
  }

 private:
  /// With every symbol that an equality guard has replaced written out.
  Dim resolved() const;

  std::int64_t constant_ = 0;
  const Formula* formula_ = nullptr;
};

using Dims = SmallVector<Dim, 4>;

/// Exporters write "no bound" as the largest integer. No symbol comes near it.
constexpr std::int64_t kUnbounded = std::int64_t{1} << 61;

Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator-(Dim a);
Dim operator*(Dim a, Dim b);
Dim floor_div(Dim a, Dim b);
Dim ceil_div(Dim a, Dim b);

// Questions. Where algebra has no answer, the hints give one and a guard records it.
bool ask_equal(Dim a, Dim b);
bool ask_equal(const Dims& a, const Dims& b);
bool ask_less(Dim a, Dim b);
Dim ask_min(Dim a, Dim b);
Dim ask_max(Dim a, Dim b);
Dim ask_clamp(Dim value, Dim low, Dim high);
/// Ties the graph to the present value.
std::int64_t ask_value(Dim dim);
/// The dim as the size of an axis: a constant if it is now 0 or 1, else guarded to exceed 1.
Dim ask_size(Dim dim);

Dim product(std::span<const Dim> dims);
Dims to_dims(std::span<const std::int64_t> values);
/// The values, if all are constants.
std::optional<Shape> to_constants(const Dims& dims);
Shape hints(const Dims& dims);

std::string to_string(Dim dim);
/// The shape as a user knows it: "1x3x224x224", by its hints.
std::string to_string(const Dims& shape);

/// Values for symbols, by number. With them a `Dim` becomes an integer.
class Sizes {
 public:
  Sizes() = default;
  explicit Sizes(std::span<const std::int64_t> values) : values_(values) {}

  std::int64_t operator()(Dim dim) const;
  Shape operator()(const Dims& dims) const;
  std::int64_t operator()(const Formula& formula) const;

 private:
  std::span<const std::int64_t> values_;
};

}  // namespace infer
