#pragma once

#include <functional>

#include "files/file_options.h"
#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer::cli {

/// Any 64-bit integer or float, exactly.
struct Number {
  long double value = 0;
  bool is_integer = false;
};

/// A vector of `count` numbers. A float may be rounded to another, and any other change of a value
/// is an error, which starts with its `place`.
Tensor tabulate_numbers(DType dtype, std::int64_t count,
                        const std::function<Number(std::int64_t)>& number,
                        const std::function<std::string(std::int64_t)>& place);

/// The tensor in the port's type, and with the batch axis that it may lack.
Tensor fit_to(const Port& port, const Tensor& tensor, Notes& notes);

/// The size that a port fixes for an axis, if any.
std::optional<std::int64_t> fixed_size(const Port& port, int axis);

void add_note(Notes& notes, const Port& port, const std::string& what);

}  // namespace infer::cli
