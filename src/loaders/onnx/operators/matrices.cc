#include "loaders/onnx/operator_table.h"
#include "ops/determinant.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

Values matmul_(Importer& in) { return {matmul(in.input(0), in.input(1))}; }

Values gemm(Importer& in) {
  const auto matrix = [&](int index, std::string_view transposes) {
    const Value x = in.input(index);
    if (x.rank() != 2) fail("input ", index, " must be a matrix, not ", x.shape());
    return in.flag(transposes) ? transpose_matrices(x) : x;
  };
  const auto scaled = [&](Value x, std::string_view name) {
    const double factor = in.number(name, 1);
    return factor == 1 ? x : cast(at_least_f32(x) * factor, x.dtype());
  };
  const Value y = scaled(matmul(matrix(0, "transA"), matrix(1, "transB")), "alpha");
  const Value c = in.optional_input(2);
  if (!c || in.number("beta", 1) == 0) return {y};
  broadcast_to(c, y.shape());  // Refuses an addend that would enlarge the result.
  return {y + scaled(c, "beta")};
}

Values determinant(Importer& in) { return {wire(Determinant{}, {in.input(0)})}; }

}  // namespace

Operators matrix_operators() {
  return {
      {"Det", 11, determinant},
      {"Gemm", 1, gemm},
      {"MatMul", 1, matmul_},
  };
}

}  // namespace infer::onnx
