#include "ops/random.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/element_type.h"
#include "core/hash.h"
#include "core/job.h"
#include "core/run.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace infer {
namespace {

template <class T>
void fill_uniform(std::uint64_t key, T* result, int64_t first, int64_t last) {
  constexpr int kBits = std::numeric_limits<T>::digits;
  constexpr T kStep = T(1) / T(int64_t{1} << kBits);
  for (int64_t i = first; i < last; ++i) {
    result[i] = T(static_cast<int64_t>(random_bits(key, i) >> (64 - kBits))) * kStep;
  }
}

}  // namespace

void RandomKey::evaluate(const Evaluation& call) const {
  const auto [seed, moment] = Job::run().entropy;
  call.outputs[0].mutable_values<std::uint64_t>()[0] =
      random_bits(random_bits(stream, heeds_seed ? seed : 0), moment);
}

void Uniform::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const std::uint64_t key = call.inputs[0].values<std::uint64_t>()[0];
  with_float_type(dtype, [&]<class T>(T) {
    for_ranges(call.outputs[0].size(), 1, [&](int64_t first, int64_t last) {
      fill_uniform(key, first_element<T>(call.outputs[0]), first, last);
    });
  });
}

Facts Categorical::infer(Inputs inputs) {
  if (inputs[0].size(1) == 0) fail("there are no classes to draw from");
  return {{DType::I64, inputs[1].shape()}};
}

void Categorical::evaluate(const Evaluation& call) {
  const int64_t classes = call.inputs[0].shape()[1];
  const int64_t draws = call.inputs[1].shape()[1];
  const Tensor room = Tensor::uninitialized(DType::F64, {classes});
  const std::span<double> totals = room.mutable_values<double>();
  const std::span<const double> uniform = call.inputs[1].values<double>();
  const std::span<int64_t> drawn = call.outputs[0].mutable_values<int64_t>();
  for (int64_t row = 0; row < call.inputs[0].shape()[0]; ++row) {
    poll_cancellation();
    const auto logits = call.inputs[0].values<double>().subspan(row * classes, classes);
    const double peak = std::ranges::max(logits);
    double total = 0;
    for (int64_t i = 0; i < classes; ++i) totals[i] = total += std::exp(logits[i] - peak);
    if (std::isnan(total)) fail("row ", row, " of the logits holds a NaN, or has no finite peak");
    for (int64_t at = row * draws; at < (row + 1) * draws; ++at) {
      drawn[at] =
          std::upper_bound(totals.begin(), totals.end() - 1, uniform[at] * total) - totals.begin();
    }
  }
}

Value random_uniform(Value key, DType dtype, Dims shape) {
  if (!is_float(dtype)) fail("random numbers must be floats, not ", dtype);
  return wire(Uniform{dtype == DType::F64 ? dtype : DType::F32, std::move(shape)}, {key});
}

/// The Box-Muller transform, in element-wise functions that every device has.
Value random_normal(Value key, DType dtype, const Dims& shape) {
  const Value pairs = random_uniform(key, dtype, {2, product(shape)});
  const auto half = [&](int which) { return reshape(slice(pairs, 0, which, 1), shape); };
  const Value radius = sqrt(log(1 - half(0)) * -2);
  return radius * apply(Fn::Cos, {half(1) * std::numbers::pi});
}

}  // namespace infer
