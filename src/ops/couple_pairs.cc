#include "ops/couple_pairs.h"

#include <cmath>

#include "core/job.h"

namespace infer {
namespace {

/// Finds the chances `p`, summing to 1, that minimize p.Q.p, by improving one at a time.
void minimize(std::span<const double> q, std::span<double> p) {
  constexpr int kMostRounds = 100;
  const int64_t count = std::ssize(p);
  const double tolerance = 0.005 / static_cast<double>(count);
  const auto slope = [&](int64_t i) {
    return std::inner_product(p.begin(), p.end(), q.begin() + i * count, 0.0);
  };
  std::ranges::fill(p, 1 / static_cast<double>(count));
  std::vector<double> slopes(count);
  for (int round = 0; round < kMostRounds; ++round) {
    poll_cancellation();
    for (int64_t i = 0; i < count; ++i) slopes[i] = slope(i);
    const auto cost = [&] { return std::inner_product(p.begin(), p.end(), slopes.begin(), 0.0); };
    const auto is_level = [&, mean = cost()](double s) { return std::abs(s - mean) < tolerance; };
    if (std::ranges::all_of(slopes, is_level)) return;
    for (int64_t i = 0; i < count; ++i) {
      const double step = (cost() - slopes[i]) / q[i * count + i];
      p[i] += step;
      for (int64_t j = 0; j < count; ++j) {
        slopes[j] = (slopes[j] + step * q[i * count + j]) / (1 + step);
        p[j] /= 1 + step;
      }
    }
  }
}

}  // namespace

void CouplePairs::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const Tensor pairs = call.inputs[0].cast(DType::F64);
  const Tensor chances = Tensor::uninitialized(DType::F64, call.outputs[0].shape());
  for_ranges(chances.shape()[0], 16 * classes * classes, [&](int64_t first, int64_t last) {
    const Tensor square = Tensor::uninitialized(DType::F64, {classes, classes});
    const std::span<double> q = square.mutable_values<double>();
    auto pair = pairs.values<double>().begin() + first * pairs.shape()[1];
    for (int64_t row = first; row < last; ++row) {
      std::ranges::fill(q, 0);
      for (int64_t i = 0; i < classes; ++i) {
        for (int64_t j = i + 1; j < classes; ++j) {
          const double wins = *pair++;
          const double loses = 1 - wins;
          q[i * classes + i] += loses * loses;
          q[j * classes + j] += wins * wins;
          q[i * classes + j] = q[j * classes + i] = -wins * loses;
        }
      }
      minimize(q, chances.mutable_values<double>().subspan(row * classes, classes));
    }
  });
  call.outputs[0].assign(chances.cast(call.outputs[0].dtype()));
}

}  // namespace infer
