#include "ops/conv.h"

#include "backends/cpu/gemm.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/padded_image.h"
#include "backends/cpu/winograd.h"

namespace infer::cpu {
namespace {

/// The windows of a channels-last image as the rows of a matrix, read where they lie.
LeftRows window_rows(const Window& window, const Shape& output, const Shape& strides,
                     int64_t channels) {
  LeftRows rows{{output.begin(), output.end() - 1}, {strides.begin(), strides.end() - 1}};
  Shape tap_strides;
  for (size_t i = 0; i < window.axes.size(); ++i) {
    tap_strides.push_back(checked_mul(strides[i + 1], window.axes[i].dilation));
    rows.strides[i + 1] = checked_mul(strides[i + 1], window.axes[i].stride);
  }
  Shape tap(window.axes.size());
  do {
    const int64_t offset = dot(tap, tap_strides);
    if (!rows.segments.empty() &&
        rows.segments.back().offset + rows.segments.back().length == offset) {
      rows.segments.back().length += channels;
    } else {
      rows.segments.push_back({offset, channels});
    }
  } while (next_index(tap, window.sizes()));
  return rows;
}

/// A convolution with one group, as a matrix product.
class ConvKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static bool accepts(const Site& site) {
    const auto* conv = site.op.as<Conv>();
    return conv && conv->window.channels_last && conv->groups == 1 && site.is_f32() &&
           site.inputs[1].constant();
  }

  explicit ConvKernel(const Site& site)
      : threads_(site.threads),
        epilogue_(site.epilogue()),
        window_(site.op.as<Conv>()->window),
        filters_(PackedMatrix::of_filters(*site.inputs[1].constant(), threads_)) {}

  std::string name() const override { return "gemm"; }
  bool holds(int input) const override { return input == 1; }
  bool reads(int input, const Layout& /*layout*/) const override { return input == 0; }

  Launch bind(const BoundOperands& operands) const override {
    if (const auto winograd = Winograd::plan(threads_, window_, operands, *filters_)) {
      const auto run = [this, winograd](const Frame& frame) {
        const BoundEpilogue epilogue(epilogue_, frame, filters_->panels().columns);
        winograd->run(frame,
                      {pointer<float>(frame.outputs[0]), filters_->panels().columns, &epilogue});
      };
      return {run, winograd->scratch_bytes(), "winograd"};
    }

    const Strided& image = operands.inputs[0];
    const Shape& shape = operands.outputs[0];
    const int64_t channels = image.shape.back();
    Shape before;
    Shape after;
    for (const WindowAxis& axis : window_.axes) {
      before.push_back(operands.sizes(axis.pad_before));
      after.push_back(operands.sizes(axis.pad_after));
    }
    std::optional<PaddedImage> padded;
    const Shape none(before.size());
    if (before != none || after != none || (channels > 1 && image.strides.back() != 1))
      padded.emplace(image, before, after);
    Scratch scratch;
    const Scratch::Part copy = scratch.add(padded ? padded->floats() : 0);
    const Gemm gemm(
        threads_, window_rows(window_, shape, padded ? padded->strides() : image.strides, channels),
        filters_->panels());

    const auto run = [this, gemm, padded, copy](const Frame& frame) {
      const float* const input = pointer<float>(frame.inputs[0]);
      if (padded) padded->fill(threads_, copy.in(frame), input);
      const int64_t columns = filters_->panels().columns;
      const BoundEpilogue epilogue(epilogue_, frame, columns);
      gemm.run(padded ? copy.in(frame) : input, filters_->data(),
               {pointer<float>(frame.outputs[0]), columns, &epilogue});
    };
    return {run, scratch.bytes()};
  }

 private:
  Threads threads_;
  Epilogue epilogue_;
  Window window_;
  std::shared_ptr<const PackedMatrix> filters_;
};

}  // namespace

const KernelType kConv = KernelType::of<ConvKernel>();

}  // namespace infer::cpu
