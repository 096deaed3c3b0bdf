#include "ops/distinct.h"

#include <cmath>
#include <numeric>

#include "core/element_type.h"
#include "core/pacer.h"

namespace infer {
namespace {

template <class T>
bool precedes(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(b)) return !std::isnan(a);
  }
  return a < b;
}

/// Sorts the numbers of the rows, and gives each row the first one that equals it.
template <class T>
void find_leaders(const Tensor& matrix, std::span<int64_t> order, std::span<int64_t> leaders) {
  const int64_t width = matrix.shape()[1];
  const T* const elements = first_element<T>(matrix);
  const auto less = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(std::span(elements + a * width, width),
                                                std::span(elements + b * width, width),
                                                precedes<T>);
  };
  std::iota(order.begin(), order.end(), int64_t{0});
  Pacer pacer;
  if (width == 1) {
    std::ranges::stable_sort(order, pacer.paced([&](int64_t a, int64_t b) {
      return precedes(elements[a], elements[b]);
    }));
  } else {
    std::ranges::stable_sort(order, pacer.paced(less));
  }
  int64_t leader = -1;
  for (const int64_t row : order) {
    pacer.tick();
    if (leader < 0 || less(leader, row)) leader = row;
    leaders[row] = leader;
  }
}

}  // namespace

Facts Distinct::infer(Inputs inputs) {
  const Fact per_row{DType::I64, {inputs[0].size(0)}};
  return {per_row, per_row, per_row, {DType::I64, {}}};
}

void Distinct::evaluate(const Evaluation& call) const {
  const Tensor& matrix = call.inputs[0];
  const Tensor work = Tensor::uninitialized(DType::I64, {2, matrix.shape()[0]});
  const auto order = work.mutable_values<int64_t>().first(matrix.shape()[0]);
  const auto leaders = work.mutable_values<int64_t>().last(matrix.shape()[0]);
  const auto find = [&]<class T>(const T&) { find_leaders<T>(matrix, order, leaders); };
  matrix.dtype() == DType::String ? find(std::string()) : with_machine_type(matrix.dtype(), find);
  if (!ascending) std::iota(order.begin(), order.end(), int64_t{0});

  const auto firsts = call.outputs[0].mutable_values<int64_t>();
  const auto groups = call.outputs[1].mutable_values<int64_t>();
  const auto sizes = call.outputs[2].mutable_values<int64_t>();
  std::ranges::fill(firsts, 0);
  std::ranges::fill(sizes, 0);
  int64_t count = 0;
  for (Pacer pacer; const int64_t row : order) {
    pacer.tick();
    if (leaders[row] == row) firsts[count++] = row;
    groups[row] = leaders[row] == row ? count - 1 : groups[leaders[row]];
    ++sizes[groups[row]];
  }
  *first_element<int64_t>(call.outputs[3]) = count;
}

}  // namespace infer
