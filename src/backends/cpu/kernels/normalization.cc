#include <cmath>

#include "backends/cpu/group_norm.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/result_rows.h"
#include "backends/cpu/simd/columns.h"
#include "backends/cpu/simd/rows.h"
#include "backends/cpu/simd/transpose.h"
#include "ops/layer_norm.h"
#include "ops/softmax.h"

namespace infer::cpu {
namespace {

using Work = std::function<void(const Frame&, const Result&)>;

/// Cuts a dense tensor into strips that run along an axis other than the last.
class Strips {
 public:
  static constexpr int64_t kWidth = 64;

  Strips(const Shape& shape, int axis) : around_(shape, axis), columns_(shape.back()) {}

  int64_t count() const { return around_.outer * between() * across(); }
  int64_t length() const { return around_.length; }
  int64_t columns() const { return columns_; }
  /// How many lie side by side.
  int64_t across() const { return ceil_div(columns_, kWidth); }

  /// Some rows of one strip.
  Strip at(const Frame& frame, int64_t number, int64_t first, int64_t rows) const {
    const int64_t line = number / across();
    const int64_t left = number % across() * kWidth;
    const int64_t top = (line / between() * length() + first) * between() + line % between();
    return {pointer<float>(frame.inputs[0]),  columns_, top, between(), rows, left,
            std::min(kWidth, columns_ - left)};
  }

 private:
  int64_t between() const { return around_.inner / columns_; }

  AroundAxis around_;
  int64_t columns_;
};

void normalize(const LayerNorm& op, const Rows& rows, const Result& result) {
  normalize_rows(rows, static_cast<float>(op.epsilon), op.centers, result);
}
void normalize(const Softmax& /*op*/, const Rows& rows, const Result& result) {
  softmax_rows(rows, result);
}
void normalize(const LogSoftmax& /*op*/, const Rows& rows, const Result& result) {
  log_softmax_rows(rows, result);
}

/// Rows that would leave most of a vector empty are transposed, and done as columns.
constexpr int64_t kLongestShortRow = 12;

void softmax_short_rows(const float* x, int64_t length, const Result& result, int64_t first,
                        int64_t last) {
  constexpr int64_t kRows = 256;
  alignas(64) std::array<float, kRows * kLongestShortRow> columns;
  for (int64_t row = first; row < last; row += kRows) {
    const int64_t rows = std::min(kRows, last - row);
    transpose_block({sizeof(float), x + row * length, length, columns.data(), kRows, rows, length});
    softmax_columns({columns.data(), kRows, 0, 1, length, 0, rows}, {columns.data(), kRows});
    transpose_block({sizeof(float), columns.data(), kRows, result.data + row * result.row_step,
                     result.row_step, length, rows});
  }
}

Work down_columns(const Softmax& /*op*/, const Threads& threads, const Strips& strips,
                  Scratch& /*scratch*/) {
  return [=](const Frame& frame, const Result& result) {
    threads.for_ranges(strips.count(), strips.length() * Strips::kWidth,
                       [&](int64_t first, int64_t last, int) {
                         for (int64_t strip = first; strip < last; ++strip) {
                           softmax_columns(strips.at(frame, strip, 0, strips.length()), result);
                         }
                       });
  };
}

/// Gives each column the moments of its group: their mean, and an even share of their squares. They
/// lie a strip after another, each with its means and then its squares.
void pool_groups(float* moments, const Strips& strips, int64_t group_size) {
  constexpr int64_t kWidth = Strips::kWidth;
  const auto mean = [&](int64_t at) -> float& { return moments[at + at / kWidth * kWidth]; };
  const auto squares = [&](int64_t at) -> float& { return (&mean(at))[kWidth]; };
  for (int64_t first = 0; first < strips.columns(); first += group_size) {
    const int64_t end = first + group_size;
    double middle = 0;
    for (int64_t at = first; at < end; ++at) middle += mean(at);
    middle /= double(group_size);
    double total = 0;
    for (int64_t at = first; at < end; ++at) {
      total += squares(at) + (mean(at) - middle) * (mean(at) - middle) * double(strips.length());
    }
    for (int64_t at = first; at < end; ++at) {
      mean(at) = float(middle);
      squares(at) = float(total / double(group_size));
    }
  }
}

/// A whole strip may not fit in the cache, so it is measured in bands, which are then pooled.
Work down_columns(const GroupNorm& op, const Threads& threads, const Strips& strips,
                  Scratch& scratch) {
  constexpr int64_t kWidth = Strips::kWidth;
  constexpr int64_t kBand = 64;
  const int64_t bands = ceil_div(strips.length(), kBand);
  // The strips that are pooled by one thread, since a group may straddle them.
  const int64_t together = op.group_size > 1 ? strips.across() : 1;
  const Scratch::Part moments = scratch.add(bands * strips.count() * 2 * kWidth);
  return [=](const Frame& frame, const Result& result) {
    // Each band of each strip has its means, and then its squares.
    const auto moments_of = [&](int64_t band, int64_t strip) {
      return moments.in(frame) + (band * strips.count() + strip) * 2 * kWidth;
    };
    const auto rows_in = [&](int64_t band) {
      return std::min(kBand, strips.length() - band * kBand);
    };
    const auto for_bands = [&](const auto& visit) {
      threads.for_ranges(
          bands * strips.count(), rows_in(0) * kWidth, [&](int64_t first, int64_t last, int) {
            for (int64_t item = first; item < last; ++item) {
              const int64_t band = item / strips.count();
              const int64_t strip = item % strips.count();
              visit(strips.at(frame, strip, band * kBand, rows_in(band)), band, strip);
            }
          });
    };
    // Leaves the moments of a whole strip in place of its first band's.
    const auto pool = [&](int64_t strip) {
      float* const whole = moments_of(0, strip);
      const int64_t columns = strips.at(frame, strip, 0, 0).columns;
      for (int64_t band = 1; band < bands; ++band) {
        const float* const part = moments_of(band, strip);
        const float share = float(rows_in(band)) / float(band * kBand + rows_in(band));
        for (int64_t at = 0; at < columns; ++at) {
          const float gap = part[at] - whole[at];
          whole[at] += gap * share;
          whole[kWidth + at] += part[kWidth + at] + gap * gap * share * float(band * kBand);
        }
      }
    };
    const auto squares_to_scales = [&](int64_t strip) {
      const int64_t columns = strips.at(frame, strip, 0, 0).columns;
      for (float& squares : std::span(moments_of(0, strip) + kWidth, columns)) {
        squares = 1 / std::sqrt(squares / float(strips.length()) + float(op.epsilon));
      }
    };

    for_bands([&](const Strip& part, int64_t band, int64_t strip) {
      measure_columns(part, op.centers, moments_of(band, strip), moments_of(band, strip) + kWidth);
    });
    const int64_t cost = 8 * bands * kWidth * together;
    threads.for_ranges(strips.count() / together, cost, [&](int64_t first, int64_t last, int) {
      for (int64_t left = first * together; left < last * together; left += together) {
        for (int64_t strip = left; strip < left + together; ++strip) pool(strip);
        if (op.group_size > 1) pool_groups(moments_of(0, left), strips, op.group_size);
        for (int64_t strip = left; strip < left + together; ++strip) squares_to_scales(strip);
      }
    });
    for_bands([&](const Strip& part, int64_t, int64_t strip) {
      finish_columns(part, moments_of(0, strip), moments_of(0, strip) + kWidth, result);
    });
  };
}

Work down_columns(const LayerNorm& op, const Threads& threads, const Strips& strips,
                  Scratch& scratch) {
  return down_columns(GroupNorm{1, op.epsilon, op.centers}, threads, strips, scratch);
}

Launch launch_of(const Work& work, const Scratch& scratch, const ResultRows& result) {
  return {[=](const Frame& frame) { work(frame, result.in(frame)); }, scratch.bytes()};
}

/// A `LayerNorm` or a `Softmax` along any axis, or a `LogSoftmax` along the last.
template <class T>
class NormalizationKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static constexpr bool kHasColumns = !std::is_same_v<T, LogSoftmax>;
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<T>();
    return op && site.is_f32() && (kHasColumns || op->axis == site.inputs[0].rank() - 1);
  }

  explicit NormalizationKernel(const Site& site)
      : threads_(site.threads),
        epilogue_(site.epilogue()),
        has_epilogue_(site.expression != nullptr),
        op_(*site.op.as<T>()),
        is_along_rows_(op_.axis == site.inputs[0].rank() - 1) {}

  std::string name() const override { return is_along_rows_ ? "rows" : "columns"; }

  Launch bind(const BoundOperands& operands) const override {
    const Shape& shape = operands.outputs[0];
    Scratch scratch;
    Work work = along_rows(volume(shape) / shape.back());
    if constexpr (kHasColumns) {
      if (!is_along_rows_) work = down_columns(op_, threads_, {shape, op_.axis}, scratch);
    }
    return launch_of(work, scratch, {epilogue_, operands});
  }

 private:
  Work along_rows(int64_t rows) const {
    return [this, rows](const Frame& frame, const Result& result) {
      const int64_t length = result.row_step;
      const float* const x = pointer<float>(frame.inputs[0]);
      threads_.for_ranges(rows, 2 * length + 32, [&](int64_t first, int64_t last, int) {
        if (std::is_same_v<T, Softmax> && length <= kLongestShortRow && !has_epilogue_) {
          return softmax_short_rows(x, length, result, first, last);
        }
        normalize(op_, {x, length, first, last}, result);
      });
    };
  }

  Threads threads_;
  Epilogue epilogue_;
  bool has_epilogue_;
  T op_;
  bool is_along_rows_;
};

class GroupNormKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static bool accepts(const Site& site) { return site.op.as<GroupNorm>() && site.is_f32(); }

  explicit GroupNormKernel(const Site& site)
      : threads_(site.threads), epilogue_(site.epilogue()), op_(*site.op.as<GroupNorm>()) {}

  std::string name() const override { return "columns"; }

  Launch bind(const BoundOperands& operands) const override {
    const Shape& shape = operands.outputs[0];
    const Shape images{shape[0], volume(shape) / shape[0] / shape.back(), shape.back()};
    Scratch scratch;
    const Work work = down_columns(op_, threads_, {images, 1}, scratch);
    return launch_of(work, scratch, {epilogue_, operands});
  }

 private:
  Threads threads_;
  Epilogue epilogue_;
  GroupNorm op_;
};

}  // namespace

const KernelType kGroupNorm = KernelType::of<GroupNormKernel>();
const KernelType kLayerNorm = KernelType::of<NormalizationKernel<LayerNorm>>();
const KernelType kLogSoftmax = KernelType::of<NormalizationKernel<LogSoftmax>>();
const KernelType kSoftmax = KernelType::of<NormalizationKernel<Softmax>>();

}  // namespace infer::cpu
