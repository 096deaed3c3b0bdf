#include "ops/cumulate.h"

#include <numeric>

#include "ops/checks.h"
#include "ops/combine.h"
#include "ops/views.h"

namespace infer {
namespace {

template <class T, class Combine>
void combine_rows(T* __restrict to, const T* above, const T* row, int64_t count, Combine combine) {
  for (int64_t i = 0; i < count; ++i) to[i] = combine(above[i], row[i]);
}

}  // namespace

void Cumulate::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const AroundAxis around(call.inputs[0].shape(), axis);
  const auto [outer, length, inner] = around;
  with_machine_type(call.inputs[0].dtype(), [&]<class T>(T) {
    with_combiner<T>(kind, [&](auto combine) {
      for_lanes(around, for_ranges, [&](const Lanes& lanes) {
        const int64_t start = lanes.outer * length * inner + lanes.first;
        const T* const x = first_element<T>(call.inputs[0]) + start;
        T* const y = first_element<T>(call.outputs[0]) + start;
        if (inner == 1) {
          std::partial_sum(x, x + length, y, combine);
          return;
        }
        std::copy_n(x, lanes.count, y);
        for (int64_t at = inner; at < length * inner; at += inner) {
          combine_rows(y + at, y + at - inner, x + at, lanes.count, combine);
        }
      });
    });
  });
}

Value Cumulate::gradient(const Backward& back) const {
  if (kind != Reduction::Sum) return {};
  return reverse(cumulate(kind, reverse(back.gradient, axis), axis), axis);
}

Value cumulate(Reduction kind, Value x, int axis) {
  const Cumulate op{kind, normalize_axis(axis, x.rank())};
  return cast(wire(op, {as_machine_type(x)}), x.dtype());
}

}  // namespace infer
