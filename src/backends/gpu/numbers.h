#pragma once

#include <span>
#include <string>

#include "ops/functions.h"
#include "ops/reduce.h"

// How generated kernels spell types, numbers and element-wise functions.
namespace infer::gpu {

/// Whether kernels can do arithmetic on it. They can move any plain type.
bool is_computable(DType dtype);

std::string_view storage_type(DType dtype);
/// What it is computed in: float, double, int, i64 or u64.
std::string_view register_type(DType dtype);

/// From the storage type to the register type, and back.
std::string loaded(DType dtype, const std::string& element);
std::string stored(DType dtype, const std::string& value);
/// A register's value as it would be after storing it and loading it again.
std::string rounded(DType dtype, const std::string& value);

/// A constant in the register type of a float.
std::string literal(double number, DType dtype);

/// As `Tensor::cast`. The value is named more than once.
std::string converted(DType from, DType to, const std::string& value);

/// Whether `applied` needs the record of faults, under the name "faults".
bool may_fault(Fn fn, DType dtype);
/// A function other than `Cast`, not yet rounded. The operands are named more than once.
std::string applied(Fn fn, DType dtype, std::span<const std::string> operands);
/// One step of a reduction, on operands named `a` and `b`.
std::string combined(Reduction kind, DType dtype);

}  // namespace infer::gpu
