#include "ops/find.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/convert.h"
#include "ops/checks.h"
#include "ops/gather.h"

namespace infer {
namespace {

struct NanLast {
  template <class T>
  bool operator()(const T& a, const T& b) const {
    if constexpr (std::is_floating_point_v<T>) return std::isnan(b) ? !std::isnan(a) : a < b;
    return a < b;
  }
};

Tensor comparable(const Tensor& x) {
  return x.dtype() == DType::String ? x.contiguous() : x.cast(wide_type(x.dtype()));
}

/// Calls `work(T{})`, where `T` is the type of the elements that `comparable` gives.
template <class Work>
void with_comparable_type(DType dtype, const Work& work) {
  dtype == DType::String ? work(std::string()) : with_wide_type(dtype, work);
}

/// Of the last key that equals `x`, or the number of keys.
template <class T>
int64_t position_of(const T& x, std::span<const T> keys) {
  const size_t count = keys.size();
  if (count == 0) return 0;
  if constexpr (std::is_integral_v<T>) {
    // Categories are often numbered in a row.
    const std::uint64_t guess = std::uint64_t(x) - std::uint64_t(keys[0]);
    if (guess < count - 1 && keys[guess] == x && keys[guess + 1] != x) return int64_t(guess);
  }
  // The keys sought follow no pattern, so this search has no branch on them.
  size_t low = 0;
  for (size_t left = count; left > 1; left -= left / 2) {
    low += left / 2 * !NanLast()(x, keys[low + left / 2]);
  }
  return int64_t(NanLast()(x, keys[low]) || NanLast()(keys[low], x) ? count : low);
}

}  // namespace

Facts Find::infer(Inputs inputs) {
  require_same_dtype(inputs);
  return {{DType::I64, inputs[0].shape()}};
}

void Find::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const Tensor sought = comparable(call.inputs[0]);
  const Tensor sorted = comparable(call.inputs[1]);
  with_comparable_type(sought.dtype(), [&]<class T>(const T&) {
    const std::span<const T> keys = sorted.values<T>();
    const std::span<const T> x = sought.values<T>();
    const std::span<int64_t> positions = call.outputs[0].mutable_values<int64_t>();
    for_ranges(std::ssize(x), 4, [&](int64_t first, int64_t last) {
      for (int64_t at = first; at < last; ++at) {
        positions[at] = position_of(x[at], keys);
        if (must_exist && positions[at] == std::ssize(keys)) {
          fail(quote(cat(x[at])), " is not a known category");
        }
      }
    });
  });
}

Value look_up(Value x, Value keys, Value values, bool must_exist) {
  if (keys.rank() != 1 || values.rank() != 1 || values.size(0) != keys.size(0) + 1) {
    fail("there must be as many values as keys");
  }
  const Tensor unsorted = comparable(keys.constant()->values());
  const Tensor order = Tensor::uninitialized(DType::I64, {unsorted.size() + 1});
  const std::span<int64_t> positions = order.mutable_values<int64_t>();
  std::iota(positions.begin(), positions.end(), 0);
  with_comparable_type(keys.dtype(), [&]<class T>(const T&) {
    const auto key = [all = unsorted.values<T>()](int64_t at) -> const T& { return all[at]; };
    std::ranges::stable_sort(positions.first(unsorted.size()), NanLast(), key);
  });
  Graph& graph = x.graph();
  const Value sorted = gather(keys, graph.add_constant(order.slice(0, 0, unsorted.size())), 0);
  return gather(gather(values, graph.add_constant(order), 0), wire(Find{must_exist}, {x, sorted}),
                0);
}

}  // namespace infer
