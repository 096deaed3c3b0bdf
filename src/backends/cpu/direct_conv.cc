#include "backends/cpu/direct_conv.h"

namespace infer::cpu {
namespace {

std::optional<PaddedImage> padding_for(const Window& window, const Strided& image,
                                       const Sizes& sizes) {
  Shape before;
  Shape after;
  for (const WindowAxis& axis : window.axes) {
    before.push_back(sizes(axis.pad_before));
    after.push_back(sizes(axis.pad_after));
  }
  const Shape none(before.size());
  const bool has_dense_pixels = image.shape.back() == 1 || image.strides.back() == 1;
  if (before == none && after == none && has_dense_pixels) return std::nullopt;
  return PaddedImage(image, before, after);
}

LeftRows window_rows(const Window& window, const Shape& output, const Shape& strides,
                     int64_t channels) {
  LeftRows rows{
      {output.begin(), output.end() - 1}, {strides.begin(), strides.end() - 1}, {}, channels};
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

}  // namespace

DirectConv::DirectConv(const Threads& threads, const Window& window, int64_t groups,
                       const Strided& image, const Shape& output, const Sizes& sizes,
                       Scratch& scratch, const std::function<Gemm(const LeftRows&)>& product)
    : threads_(threads),
      padded_(padding_for(window, image, sizes)),
      copy_(scratch.add(padded_ ? padded_->floats() : 0)),
      gemm_(product(window_rows(window, output, padded_ ? padded_->strides() : image.strides,
                                image.shape.back() / groups))) {}

const float* DirectConv::prepare(const Frame& frame, float padding) const {
  const float* const input = pointer<float>(frame.inputs[0]);
  if (!padded_) return input;
  padded_->fill(threads_, copy_.in(frame), input, padding);
  return copy_.in(frame);
}

}  // namespace infer::cpu
