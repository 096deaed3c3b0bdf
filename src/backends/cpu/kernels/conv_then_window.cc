#include "backends/cpu/conv_then_window.h"

#include "backends/cpu/byte_weights.h"
#include "backends/cpu/direct_conv.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/result_rows.h"
#include "backends/cpu/sliding_window.h"
#include "ops/conv.h"

namespace infer::cpu {
namespace {

/// The convolution, of floats or of bytes.
class Producer {
 public:
  explicit Producer(const Site& site) : epilogue_(site.epilogue()) {
    const auto* integers = site.op.as<IntegerProduct>();
    window_ = (integers ? integers->core : site.op).as<Conv>()->window;
    if (integers) {
      bytes_.emplace(site);
    } else {
      floats_ = PackedMatrix::of_filters(*site.inputs[1].constant(), site.threads);
    }
  }

  bool holds(int input) const { return bytes_ ? ByteWeights::holds(input) : input == 1; }
  bool reads_any_layout() const { return !bytes_; }
  const Window& window() const { return window_; }
  const Epilogue& epilogue() const { return epilogue_; }
  const Panels& panels() const { return bytes_ ? bytes_->packed().panels() : floats_->panels(); }
  const void* filters() const { return bytes_ ? bytes_->packed().data() : floats_->data(); }
  Strided image(const Strided& input) const {
    return bytes_ ? ByteWeights::as_words(input.shape) : input;
  }
  std::optional<ByteZeros> zeros(const Frame& frame) const {
    return bytes_ ? std::optional(bytes_->zeros(frame)) : std::nullopt;
  }

 private:
  Window window_;
  Epilogue epilogue_;
  std::shared_ptr<const PackedMatrix> floats_;
  std::optional<ByteWeights> bytes_;
};

/// A task takes one panel of channels down a band of lines. The convolution keeps a few lines ahead
/// of the window, in a ring that stays in the cache.
class Bands {
 public:
  Bands(const Threads& threads, const Producer& producer, const SlidingWindow& window,
        const Shape& between, const BoundOperands& operands)
      : threads_(threads),
        producer_(producer),
        conv_(threads, producer.window(), 1, producer.image(operands.inputs[0]), between,
              operands.sizes, scratch_,
              [&](const LeftRows& rows) { return Gemm(threads, rows, producer.panels()); }),
        settings_(window.settings(between, operands.outputs[0], operands.sizes)),
        lines_(window.list_lines(between, operands.outputs[0], operands.sizes)),
        images_(between[0]),
        height_(between[1]) {
    constexpr int64_t kPixelsAtOnce = 96;
    const WindowAxis& down = window.window().axes[0];
    const Panels& panels = producer.panels();
    settings_.pixel_step = panels.step_in(0);
    lines_ahead_ = ceil_div(kPixelsAtOnce, settings_.input_width);
    ring_lines_ = std::min(height_, down.reach() + lines_ahead_);
    ring_ = scratch_.add(checked_mul(ring_lines_, line_floats()), threads.count());
    for (auto& covered : lines_) {
      spans_.push_back(covered.empty() ? Span{}
                                       : Span{covered.front().offset, covered.back().offset + 1});
      for (Slide::Line& line : covered) line.offset = line.offset % ring_lines_ * line_floats();
    }
    // Lines that two bands share are computed twice. If they are many, the threads share panels.
    const int64_t wanted = std::min<int64_t>(
        threads.count() / std::gcd<int64_t>(threads.count(), images_), std::ssize(lines_));
    const bool overlaps_much = 10 * (down.reach() - down.stride) * (wanted - 1) > height_;
    bands_ = overlaps_much && images_ * panels.count() >= 2 * threads.count() ? 1 : wanted;
  }

  size_t scratch_bytes() const { return scratch_.bytes(); }

  void run(const Frame& frame, const Result& result) const {
    const BoundEpilogue inner(producer_.epilogue(), frame, producer_.panels().columns);
    const std::optional<ByteZeros> zeros = producer_.zeros(frame);
    const float* const left = conv_.prepare(frame, zeros ? zeros->padding() : 0);
    const int64_t panels = producer_.panels().count();
    threads_.for_each(images_ * bands_ * panels, [&](int64_t task, int worker) {
      Slide slide = settings_;
      slide.image = ring_.in(frame, worker);
      slide.result = result;
      const Result ring{ring_.in(frame, worker), slide.pixel_step, &inner, false,
                        zeros ? &*zeros : nullptr};
      run_band(left, ring, slide, task / panels / bands_, task / panels % bands_, task % panels);
    });
  }

 private:
  /// The lines of the convolution that one line of the output reads.
  struct Span {
    int64_t first = 0;
    int64_t end = 0;
  };

  int64_t line_floats() const { return settings_.input_width * settings_.pixel_step; }

  void run_band(const float* left, const Result& ring, Slide& slide, int64_t image, int64_t band,
                int64_t panel) const {
    const Panels& panels = producer_.panels();
    slide.first_column = panel * panels.width;
    slide.channels = panels.columns_in(panel);
    const int64_t count = std::ssize(lines_);
    const std::span<const Span> spans = std::span(spans_).subspan(
        count * band / bands_, count * (band + 1) / bands_ - count * band / bands_);
    // With dilation, a window at the edge can start later than the next one does.
    int64_t next = height_;
    int64_t last = 0;
    for (const auto& [first, end] : spans) {
      if (first < end) next = std::min(next, first);
      last = std::max(last, end);
    }
    for (const Span& span : spans) {
      while (next < span.end) {
        const int64_t slot = next % ring_lines_;
        const int64_t lines = std::min({lines_ahead_, last - next, ring_lines_ - slot});
        const int64_t first_row = (image * height_ + next) * slide.input_width;
        // The product addresses the whole result, of which only this piece exists.
        Result piece = ring;
        piece.data += slot * line_floats() - first_row * slide.pixel_step - slide.first_column;
        conv_.gemm().run_block(left, producer_.filters(), piece, first_row,
                               lines * slide.input_width, panel);
        next += lines;
      }
      const int64_t line = &span - spans_.data();
      slide.lines = lines_[line];
      slide.first_row = (image * count + line) * slide.output_width;
      slide_window(slide);
    }
  }

  Threads threads_;
  const Producer& producer_;
  Scratch scratch_;
  DirectConv conv_;
  Slide settings_;
  SlidingWindow::Lines lines_;
  std::vector<Span> spans_;
  int64_t images_;
  int64_t height_;
  int64_t bands_;
  int64_t lines_ahead_;
  int64_t ring_lines_;
  Scratch::Part ring_;
};

class ConvThenWindowKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static constexpr bool kStoresBytes = true;
  static bool accepts(const Site& site) { return site.op.as<ConvThenWindow>() != nullptr; }

  explicit ConvThenWindowKernel(const Site& site)
      : ConvThenWindowKernel(site, *site.op.as<ConvThenWindow>()) {}

  std::string name() const override { return "gemm, sliding window"; }
  bool holds(int input) const override {
    return producer_.holds(input) || input == window_filters_;
  }
  bool reads(int input, const Layout& /*layout*/) const override {
    return input == 0 && producer_.reads_any_layout();
  }
  bool writes(const Layout& layout) const override { return has_even_rows(layout); }

  Launch bind(const BoundOperands& operands) const override {
    const Bands bands(threads_, producer_, window_, operands.sizes(between_), operands);
    const auto run = [bands, result = ResultRows(outer_, operands)](const Frame& frame) {
      bands.run(frame, result.in(frame));
    };
    return {run, bands.scratch_bytes()};
  }

 private:
  ConvThenWindowKernel(const Site& site, const ConvThenWindow& op)
      : threads_(site.threads),
        producer_(Site(op.conv, op.conv_inputs(site.inputs), threads_)),
        outer_(site.epilogue()),
        between_(op.conv.infer(op.conv_inputs(site.inputs))[0].shape),
        window_(op.window, site.inputs.back()) {
    if (window_.has_filters()) window_filters_ = static_cast<int>(op.conv_input_count);
  }

  Threads threads_;
  Producer producer_;
  Epilogue outer_;
  Dims between_;
  SlidingWindow window_;
  int window_filters_ = -1;
};

}  // namespace

const KernelType kConvThenWindow = KernelType::of<ConvThenWindowKernel>();

}  // namespace infer::cpu
