#pragma once

#include "backends/gpu/kernel_table.h"
#include "ops/integer_product.h"

// The one core of matrix products and convolutions. What varies is how the factors are read.
namespace infer::gpu {

/// With no more rows than this, a product is bound by reading its right factor.
constexpr int64_t kFewRows = 8;

struct Product {
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  /// Whether the batches lie side by side in each row of the result, as groups of channels do.
  bool are_batches_inner = false;
  /// Whether the factor's neighbours along the depth are neighbours in memory.
  bool is_left_deep = true;
  bool is_right_deep = true;
};

/// The code defines `LEFT(batch, row, k)` and `RIGHT(batch, k, column)`, in registers of `dtype`.
void add_product(Binder& binder, Code& code, const Product& product, DType dtype);

/// The operator if it is a `T`, or the `T` inside an `IntegerProduct`. Else null.
template <class T>
const T* product_in(const Op& op) {
  const auto* of_integers = op.as<IntegerProduct>();
  return of_integers ? of_integers->core.as<T>() : op.as<T>();
}

/// Whether there is a kernel for such a product's types.
bool can_multiply(const Site& site);

/// The expression for an element of a factor, 0 or 1, given how to read one of that shape. A level
/// has its zero taken off.
std::string factor(const Binder& binder, int side,
                   const std::function<std::string(const Operand&)>& read);
/// The type in which `factor` is summed.
DType sum_type(const Binder& binder);

}  // namespace infer::gpu
