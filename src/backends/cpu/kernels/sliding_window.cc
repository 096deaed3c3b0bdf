#include "backends/cpu/sliding_window.h"

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/result_rows.h"

namespace infer::cpu {
namespace {

Value filters_of(const Site& site) { return site.inputs.size() > 1 ? site.inputs[1] : Value(); }

class SlidingWindowKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static constexpr bool kStoresBytes = true;
  static bool accepts(const Site& site) {
    return SlidingWindow::accepts(site.op, filters_of(site)) && site.is_f32();
  }

  explicit SlidingWindowKernel(const Site& site)
      : threads_(site.threads), epilogue_(site.epilogue()), window_(site.op, filters_of(site)) {}

  std::string name() const override { return "sliding window"; }
  bool holds(int input) const override { return input == 1 && window_.has_filters(); }
  bool writes(const Layout& layout) const override { return has_even_rows(layout); }

  Launch bind(const BoundOperands& operands) const override {
    const Shape& input = operands.inputs[0].shape;
    const Slide settings = window_.settings(input, operands.outputs[0], operands.sizes);
    SlidingWindow::Lines lines = window_.list_lines(input, operands.outputs[0], operands.sizes);
    for (auto& covered : lines) {
      for (Slide::Line& line : covered) line.offset *= settings.input_width * settings.channels;
    }
    const int64_t cost =
        settings.output_width * settings.channels * volume(window_.window().sizes()) / 4;
    return {[this, settings, cost, lines = std::move(lines), images = input[0],
             rows = ResultRows(epilogue_, operands),
             image_floats = volume(input) / input[0]](const Frame& frame) {
      const auto result = rows.in(frame);
      const int64_t line_count = std::ssize(lines);
      threads_.for_ranges(images * line_count, cost, [&](int64_t first, int64_t end, int) {
        Slide slide = settings;
        slide.result = result;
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
  Threads threads_;
  Epilogue epilogue_;
  SlidingWindow window_;
};

}  // namespace

const KernelType kSlidingWindow = KernelType::of<SlidingWindowKernel>();

}  // namespace infer::cpu
