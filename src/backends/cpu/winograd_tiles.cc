#include "backends/cpu/winograd_tiles.h"

namespace infer::cpu {

int64_t WinogradTiles::Axis::tiles() const {
  const int64_t span = checked_mul(side, dilation);
  return output_length / span * dilation + std::min(dilation, output_length % span);
}

bool WinogradTiles::can_serve(const Window& window) {
  const auto strides = [](const WindowAxis& axis) { return axis.stride != 1; };
  return window.axes.size() <= kAxes && volume(window.sizes()) > 1 &&
         std::ranges::none_of(window.axes, strides);
}

WinogradTiles::WinogradTiles(const Window& window, const Strided& image, const Shape& output,
                             const Sizes& sizes)
    : input_image_step_(image.strides[0]), count_(output[0]) {
  const Shape output_steps = row_major_strides({output.begin(), output.end() - 1});
  output_image_step_ = output_steps[0];
  for (size_t i = 0; i < window.axes.size(); ++i) {
    const WindowAxis& axis = window.axes[i];
    axes_[kAxes - window.axes.size() + i] = {
        axis.size,          axis.dilation,        sizes(axis.pad_before),
        image.shape[i + 1], image.strides[i + 1], output[i + 1],
        output_steps[i + 1]};
  }
  std::ranges::stable_partition(axes_, [](const Axis& axis) { return axis.window == 1; });

  const auto products = [&](TileForm form) {
    take_form(form);
    return axes_[kAcross].tiles() * axes_[kAcross].parts();
  };
  const std::array<TileForm, 3> lines{{{false, 3}, {false, 4}, {false, 5}}};
  take_form(axes_[kDown].window > 1 ? TileForm{true, 3} : std::ranges::min(lines, {}, products));

  Part number{};
  Part counts{};
  std::ranges::transform(axes_, counts.begin(), &Axis::parts);
  do {
    Part& part = parts_.emplace_back();
    for (int i = 0; i < kAxes; ++i) part[i] = number[i] * axes_[i].taps;
  } while (next_index(number, counts));
  for (const Axis& axis : axes_) count_ *= axis.tiles();
}

void WinogradTiles::take_form(TileForm form) {
  form_ = form;
  for (Axis& axis : std::span(axes_).last(form.is_square ? 2 : 1)) {
    axis.taps = form.taps;
    axis.side = form.side();
  }
}

std::optional<int64_t> WinogradTiles::tap_of(const Part& part, int tap) const {
  const int64_t y = part[kDown] + tap / form_.taps;
  const int64_t x = part[kAcross] + tap % form_.taps;
  if (y >= axes_[kDown].window || x >= axes_[kAcross].window) return std::nullopt;
  return (part[0] * axes_[kDown].window + y) * axes_[kAcross].window + x;
}

WinogradTiles::Place WinogradTiles::place_of(int64_t tile) const {
  Place place{};
  for (int i = kAxes; i-- > 0; tile /= axes_[i].tiles()) {
    const int64_t number = tile % axes_[i].tiles();
    const int64_t phase = number % axes_[i].dilation;
    place.along[i] = {phase, (number - phase) * axes_[i].side + phase};
  }
  place.image = tile;
  return place;
}

void WinogradTiles::advance(Place& place) const {
  for (int i = kAxes; i-- > 0;) {
    auto& [phase, pixel] = place.along[i];
    ++pixel;
    if (++phase == axes_[i].dilation) pixel += std::exchange(phase, 0) * (axes_[i].side - 1);
    if (pixel < axes_[i].output_length) return;
    pixel = phase = 0;
  }
  ++place.image;
}

InputPatch WinogradTiles::input_patch(const float* images, const Place& place,
                                      const Part& part) const {
  InputPatch patch{form_.is_square, images, place.image * input_image_step_};
  const auto enter = [&](int i) -> InputPatch::Span {
    const Axis& axis = axes_[i];
    const int64_t first = place.along[i].pixel - axis.padding + part[i] * axis.dilation;
    const int64_t points = axis.side + axis.taps - 1;
    const int64_t step = axis.dilation * axis.input_step;
    patch.offset += first * axis.input_step;
    if (first >= 0 && first + (points - 1) * axis.dilation < axis.input_length) {
      return {step, 0, points};
    }
    return {step, ceil_div(-first, axis.dilation),
            ceil_div(axis.input_length - first, axis.dilation)};
  };
  patch.down = enter(kDown);
  patch.across = enter(kAcross);
  if (const auto deep = enter(0); deep.first > 0 || deep.last < 1) patch.down.last = 0;
  return patch;
}

OutputPatch WinogradTiles::output_patch(const Place& place) const {
  OutputPatch patch{.form = form_, .first_row = place.image * output_image_step_};
  for (int i = 0; i < kAxes; ++i) patch.first_row += place.along[i].pixel * axes_[i].output_step;
  const auto leave = [&](int i) -> OutputPatch::Span {
    const Axis& axis = axes_[i];
    const int64_t left = axis.output_length - place.along[i].pixel;
    const bool is_whole = left > (axis.side - 1) * axis.dilation;
    return {axis.dilation * axis.output_step, is_whole ? axis.side : ceil_div(left, axis.dilation)};
  };
  patch.down = leave(kDown);
  patch.across = leave(kAcross);
  return patch;
}

}  // namespace infer::cpu
