#include "backends/cpu/simd/plane_pool.h"

#include <limits>

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/sliding_window.h"
#include "ops/pool.h"

namespace infer::cpu {
namespace {

/// Pools images of one channel.
class PlanePoolKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<Pool>();
    if (!op || !op->window.channels_last || !site.is_f32() || site.inputs[0].size(-1) != 1) {
      return false;
    }
    // It writes the padding out, and so needs that to be short.
    constexpr int64_t kLongest = 1024;
    const WindowAxis& last = op->window.axes.back();
    return last.stride <= kLongest && last.reach() <= kLongest;
  }

  explicit PlanePoolKernel(const Site& site) : threads_(site.threads), window_(site.op, {}) {}

  std::string name() const override { return "planes"; }

  Launch bind(const BoundOperands& operands) const override {
    const Shape& input = operands.inputs[0].shape;
    const Slide settings = window_.settings(input, operands.outputs[0], operands.sizes);
    SlidingWindow::Lines lines = window_.list_lines(input, operands.outputs[0], operands.sizes);
    for (auto& covered : lines) {
      for (Slide::Line& line : covered) line.offset *= settings.input_width;
    }
    const int64_t floats =
        checked_add(checked_mul(settings.output_width + lanes(), settings.stride),
                    window_.window().axes.back().reach());
    // A few lines at a time, so that no load has to wait for the store just before it.
    const int64_t height = std::clamp<int64_t>(2048 / floats, 1, std::ssize(lines));
    Scratch scratch;
    const Scratch::Part padded = scratch.add(height * floats, threads_.count());
    const auto run = [=, this, planes = input[0], area = volume(input) / input[0],
                      cost = settings.output_width * volume(window_.window().sizes()) / 4 +
                             16](const Frame& frame) {
      const int64_t count = std::ssize(lines);
      const float padding =
          settings.combine == Slide::Combine::Sum ? 0 : -std::numeric_limits<float>::infinity();
      threads_.for_ranges(planes * count, cost, [&](int64_t first, int64_t last, int worker) {
        float* const rows = padded.in(frame, worker);
        for (float* row = rows; row < rows + height * floats; row += floats) {
          std::fill_n(row, settings.padding, padding);
          std::fill(row + settings.padding + settings.input_width, row + floats, padding);
        }
        Slide slide = settings;
        slide.result = {pointer<float>(frame.outputs[0]), 1};
        for (int64_t item = first; item < last;) {
          const int64_t taken = std::min({height, last - item, count - item % count});
          slide.image = pointer<float>(frame.inputs[0]) + item / count * area;
          slide.first_row = item * slide.output_width;
          pool_plane_lines(slide, std::span(lines).subspan(item % count, taken), rows, floats);
          item += taken;
        }
      });
    };
    return {run, scratch.bytes()};
  }

 private:
  Threads threads_;
  SlidingWindow window_;
};

}  // namespace

const KernelType kPlanePool = KernelType::of<PlanePoolKernel>();

}  // namespace infer::cpu
