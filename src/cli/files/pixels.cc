#include "files/pixels.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace infer::cli {
namespace {

/// The source positions that make one position of the result.
struct Taps {
  std::int64_t first = 0;
  std::vector<float> weights;
};

/// A triangle filter that widens when it shrinks, so that every source pixel counts. The result
/// covers the middle `extent` of the source.
std::vector<Taps> filter_for(std::int64_t from, double extent, std::int64_t to) {
  const double step = extent / to;
  const double reach = std::max(step, 1.0);
  std::vector<Taps> filter(to);
  for (std::int64_t i = 0; i < to; ++i) {
    const double centre = (from - extent) / 2 + (i + 0.5) * step;
    auto& [first, weights] = filter[i];
    first = std::max<std::int64_t>(std::floor(centre - reach + 0.5), 0);
    const std::int64_t end = std::min<std::int64_t>(std::floor(centre + reach + 0.5), from);
    double sum = 0;
    for (std::int64_t at = first; at < end; ++at) {
      sum += weights.emplace_back(std::max(1 - std::abs(at + 0.5 - centre) / reach, 0.0));
    }
    for (float& weight : weights) weight /= sum;
  }
  return filter;
}

/// Adds up the filter's runs of `from`, which are `run` values long, into those of `to`.
void apply(const std::vector<Taps>& filter, std::int64_t run, const float* from, float* to) {
  for (const auto& [first, weights] : filter) {
    const float* source = from + first * run;
    for (const float weight : weights) {
      for (std::int64_t i = 0; i < run; ++i) to[i] += weight * source[i];
      source += run;
    }
    to += run;
  }
}

}  // namespace

UprightImage::UprightImage(const media::Image& image)
    : image_(image), height_(image.height), width_(image.width), row_step_(image.width) {
  const int orientation = image.orientation;
  if (orientation >= 5) {
    std::swap(height_, width_);
    std::swap(row_step_, column_step_);
  }
  const auto reverse = [&](std::int64_t& step, std::int64_t size) {
    origin_ += step * (size - 1);
    step = -step;
  };
  if (orientation % 4 == 2 || orientation % 4 == 3) reverse(column_step_, width_);
  if (orientation % 4 == 3 || orientation % 4 == 0) reverse(row_step_, height_);
}

void UprightImage::read_row(std::int64_t row, int channels, std::span<float> to) const {
  const bool is_grey = image_.channels < 3;
  for (std::int64_t column = 0; column < width_; ++column) {
    const std::int64_t pixel = origin_ + row * row_step_ + column * column_step_;
    const auto sample = [&](int channel) {
      const auto* at = &image_.samples[(pixel * image_.channels + channel) * image_.sample_bytes];
      return image_.sample_bytes == 1 ? at[0] / 255.0F : (at[0] << 8 | at[1]) / 65535.0F;
    };
    const float alpha = image_.channels % 2 == 0 ? sample(image_.channels - 1) : 1;
    std::array<float, 4> rgba = {0, 0, 0, alpha};
    for (int channel = 0; channel < 3; ++channel) {
      rgba[channel] = sample(is_grey ? 0 : channel);
      if (channels < 4) rgba[channel] = rgba[channel] * alpha + (1 - alpha);
    }
    if (channels == 1 && !is_grey) rgba[0] = 0.299F * rgba[0] + 0.587F * rgba[1] + 0.114F * rgba[2];
    std::copy_n(rgba.begin(), channels, &to[column * channels]);
  }
}

Tensor UprightImage::render(std::int64_t height, std::int64_t width, int channels,
                            bool crop) const {
  Tensor result = Tensor::zeros(DType::F32, {height, width, channels});
  const Tensor narrowed = Tensor::zeros(DType::F32, {height_, width, channels});
  double rows = height_;
  double columns = width_;
  if (crop) {
    const double step = std::min(rows / height, columns / width);
    rows = step * height;
    columns = step * width;
  }

  const std::vector<Taps> across = filter_for(width_, columns, width);
  float* const between = narrowed.mutable_values<float>().data();
  std::vector<float> line(width_ * channels);
  for (std::int64_t row = 0; row < height_; ++row) {
    read_row(row, channels, line);
    apply(across, channels, line.data(), between + row * width * channels);
  }
  apply(filter_for(height_, rows, height), width * channels, between,
        result.mutable_values<float>().data());
  return result;
}

}  // namespace infer::cli
