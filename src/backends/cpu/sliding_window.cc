#include "backends/cpu/sliding_window.h"

#include "ops/conv.h"
#include "ops/pool.h"

namespace infer::cpu {

/// Depthwise filters with a row for each tap, padded to whole vectors.
struct SlidingWindow::TapRows final : WeightForm {
  explicit TapRows(const Tensor& filters) {
    const int64_t channels = filters.shape()[0];
    const int64_t taps = filters.size() / channels;
    rows = Tensor::zeros(DType::F32, {taps, round_up(channels, lanes())});
    rows.slice(1, 0, channels)
        .assign(filters.reshaped({channels, taps}).view({taps, channels}, {1, taps}));
  }

  Tensor rows;
};

bool SlidingWindow::accepts(const Op& op, Value filters) {
  if (const auto* pool = op.as<Pool>()) return pool->window.channels_last;
  const auto* conv = op.as<Conv>();
  return conv && conv->window.channels_last && filters.constant() && conv->groups > 1 &&
         filters.size(0) == conv->groups && filters.size(1) == 1;
}

SlidingWindow::SlidingWindow(const Op& op, Value filters) {
  if (const auto* pool = op.as<Pool>()) {
    window_ = pool->window;
    combine_ = pool->kind == Pool::Kind::Max ? Slide::Combine::Max : Slide::Combine::Sum;
  } else {
    window_ = op.as<Conv>()->window;
    filters_ = filters.constant()->form<TapRows>("tap rows");
  }
}

Slide SlidingWindow::settings(const Shape& input, const Shape& output, const Sizes& sizes) const {
  const WindowAxis& last = window_.axes.back();
  return {.combine = combine_,
          .channels = input.back(),
          .pixel_step = input.back(),
          .weight_step = round_up(input.back(), lanes()),
          .input_width = input[input.size() - 2],
          .output_width = output[output.size() - 2],
          .window = last.size,
          .stride = last.stride,
          .dilation = last.dilation,
          .padding = sizes(last.pad_before)};
}

SlidingWindow::Lines SlidingWindow::list_lines(const Shape& input, const Shape& output,
                                               const Sizes& sizes) const {
  const Window outer{{window_.axes.begin(), window_.axes.end() - 1}};
  const Shape input_lines(input.begin() + 1, input.end() - 2);
  const Shape output_lines(output.begin() + 1, output.end() - 2);
  const Shape strides = row_major_strides(input_lines);
  const int64_t weights_in_line = window_.axes.back().size * round_up(input.back(), lanes());
  const float* const weights = filters_ ? filters_->rows.values<float>().data() : nullptr;
  Lines lines;
  Shape position(output_lines.size());
  do {
    auto& covered = lines.emplace_back();
    outer.for_each_tap(position, input_lines, strides, sizes, [&](int64_t tap, int64_t line) {
      covered.push_back({line, weights ? weights + tap * weights_in_line : nullptr});
    });
  } while (next_index(position, output_lines));
  return lines;
}

}  // namespace infer::cpu
