#pragma once

#include "infer/tensor.h"
#include "media/codecs.h"

namespace infer::cli {

/// An image as the viewer is meant to see it.
class UprightImage {
 public:
  explicit UprightImage(const media::Image& image);

  std::int64_t height() const { return height_; }
  std::int64_t width() const { return width_; }

  /// Float32 from 0 to 1, by row, column and channel: grey, RGB or RGBA. Without a channel for it,
  /// what is transparent is white. With `crop`, the middle is scaled evenly and the rest cut off.
  Tensor render(std::int64_t height, std::int64_t width, int channels, bool crop) const;

 private:
  void read_row(std::int64_t row, int channels, std::span<float> to) const;

  const media::Image& image_;
  std::int64_t height_;
  std::int64_t width_;
  // In pixels of the file.
  std::int64_t origin_ = 0;
  std::int64_t row_step_;
  std::int64_t column_step_ = 1;
};

}  // namespace infer::cli
