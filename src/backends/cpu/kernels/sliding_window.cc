#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/slide.h"
#include "ops/conv.h"
#include "ops/pool.h"

namespace infer::cpu {
namespace {

/// Depthwise filters with a row for each tap, padded to whole vectors.
struct TapRows final : WeightForm {
  explicit TapRows(const Tensor& filters) {
    const int64_t channels = filters.shape()[0];
    const int64_t taps = filters.size() / channels;
    rows = Tensor::zeros(DType::F32, {taps, round_up(channels, lanes())});
    rows.slice(1, 0, channels)
        .assign(filters.reshaped({channels, taps}).view({taps, channels}, {1, taps}));
  }

  Tensor rows;
};

/// Depthwise convolutions and poolings.
class SlidingWindowKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static bool accepts(const Site& site) {
    if (const auto* pool = site.op.as<Pool>()) return pool->window.channels_last && site.is_f32();
    const auto* conv = site.op.as<Conv>();
    return conv && conv->window.channels_last && site.is_f32() && site.inputs[1].constant() &&
           conv->groups > 1 && site.inputs[1].size(0) == conv->groups &&
           site.inputs[1].size(1) == 1;
  }

  explicit SlidingWindowKernel(const Site& site)
      : threads_(site.threads), epilogue_(site.epilogue()) {
    if (const auto* pool = site.op.as<Pool>()) {
      window_ = pool->window;
      combine_ = pool->kind == Pool::Kind::Max ? Slide::Combine::Max : Slide::Combine::Sum;
    } else {
      window_ = site.op.as<Conv>()->window;
      filters_ = site.inputs[1].constant()->form<TapRows>("tap rows");
    }
  }

  std::string name() const override { return "sliding window"; }
  bool holds(int input) const override { return input == 1 && filters_; }

  Launch bind(const BoundOperands& operands) const override {
    const Shape& input = operands.inputs[0].shape;
    const Shape& output = operands.outputs[0];
    const WindowAxis& last = window_.axes.back();
    const Slide settings{.combine = combine_,
                         .channels = input.back(),
                         .weight_step = round_up(input.back(), lanes()),
                         .input_width = input[input.size() - 2],
                         .output_width = output[output.size() - 2],
                         .window = last.size,
                         .stride = last.stride,
                         .dilation = last.dilation,
                         .padding = operands.sizes(last.pad_before)};
    return {[this, settings, lines = list_lines(input, output, operands.sizes), images = input[0],
             image_floats = volume(input) / input[0]](const Frame& frame) {
      const BoundEpilogue epilogue(epilogue_, frame, settings.channels);
      const int64_t line_count = std::ssize(lines);
      const int64_t cost = settings.output_width * settings.channels * volume(window_.sizes()) / 4;
      threads_.for_ranges(images * line_count, cost, [&](int64_t first, int64_t end, int) {
        Slide slide = settings;
        slide.result = {pointer<float>(frame.outputs[0]), settings.channels, &epilogue};
        for (int64_t line = first; line < end; ++line) {
          slide.image = pointer<float>(frame.inputs[0]) + line / line_count * image_floats;
          slide.lines = lines[line % line_count];
          slide.first_row = line * slide.output_width;
          slide_window(slide);
        }
      });
    }};
  }

 private:
  /// For each line of an output image, the lines of the input that its windows cover.
  std::vector<std::vector<Slide::Line>> list_lines(const Shape& input, const Shape& output,
                                                   const Sizes& sizes) const {
    const Window outer{{window_.axes.begin(), window_.axes.end() - 1}};
    const Shape input_lines(input.begin() + 1, input.end() - 2);
    const Shape output_lines(output.begin() + 1, output.end() - 2);
    const Shape strides = row_major_strides(input);
    const int64_t weights_in_line = window_.axes.back().size * round_up(input.back(), lanes());
    std::vector<std::vector<Slide::Line>> lines;
    Shape position(output_lines.size());
    do {
      auto& covered = lines.emplace_back();
      outer.for_each_tap(
          position, input_lines, std::span(strides).subspan(1), sizes,
          [&](int64_t tap, int64_t offset) {
            covered.push_back(
                {offset, filters_ ? filters_->rows.values<float>().data() + tap * weights_in_line
                                  : nullptr});
          });
    } while (next_index(position, output_lines));
    return lines;
  }

  Threads threads_;
  Epilogue epilogue_;
  Window window_;
  Slide::Combine combine_ = Slide::Combine::Weighted;
  std::shared_ptr<const TapRows> filters_;
};

}  // namespace

const KernelType kSlidingWindow = KernelType::of<SlidingWindowKernel>();

}  // namespace infer::cpu
