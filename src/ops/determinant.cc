#include "ops/determinant.h"

#include <cmath>

#include "core/convert.h"
#include "core/job.h"
#include "ops/checks.h"

namespace infer {
namespace {

/// Gaussian elimination, in place, with the largest pivot of each column.
double eliminate(std::span<double> matrix, int64_t size) {
  if (std::ranges::any_of(matrix, [](double x) { return std::isnan(x); })) return NAN;
  const auto row = [&](int64_t number) { return matrix.subspan(number * size, size); };
  double determinant = 1;
  for (int64_t column = 0; column < size; ++column) {
    poll_cancellation();
    int64_t pivot = column;
    for (int64_t below = column + 1; below < size; ++below) {
      if (std::abs(row(below)[column]) > std::abs(row(pivot)[column])) pivot = below;
    }
    determinant *= pivot == column ? row(pivot)[column] : -row(pivot)[column];
    if (row(pivot)[column] == 0) break;
    if (pivot != column) std::ranges::swap_ranges(row(pivot), row(column));
    for (int64_t below = column + 1; below < size; ++below) {
      const double factor = row(below)[column] / row(column)[column];
      for (int64_t i = column + 1; i < size; ++i) row(below)[i] -= factor * row(column)[i];
    }
  }
  return determinant;
}

}  // namespace

Facts Determinant::infer(Inputs inputs) {
  const Value x = inputs[0];
  require_float(x);
  require_rank_at_least(x, 2);
  if (!ask_equal(x.size(-2), x.size(-1))) fail("the matrices of ", x.shape(), " are not square");
  return {{x.dtype(), {x.shape().begin(), x.shape().end() - 2}}};
}

void Determinant::evaluate(const Evaluation& call) {
  const int64_t size = call.inputs[0].shape().back();
  const Tensor matrices = call.inputs[0].cast(DType::F64).clone();
  const Tensor results = Tensor::uninitialized(DType::F64, call.outputs[0].shape());
  for (int64_t i = 0; i < results.size(); ++i) {
    results.mutable_values<double>()[i] =
        eliminate(matrices.mutable_values<double>().subspan(i * size * size, size * size), size);
  }
  convert(results, call.outputs[0]);
}

}  // namespace infer
