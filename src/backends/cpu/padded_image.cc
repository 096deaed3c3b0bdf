#include "backends/cpu/padded_image.h"

namespace infer::cpu {
namespace {

Shape grown(Shape shape, const Shape& before, const Shape& after) {
  for (size_t i = 0; i < before.size(); ++i) {
    shape[i + 1] = checked_add(shape[i + 1], checked_add(before[i], after[i]));
  }
  return shape;
}

}  // namespace

PaddedImage::PaddedImage(const Strided& image, const Shape& before, const Shape& after)
    : shape_(grown(image.shape, before, after)),
      strides_(row_major_strides(shape_)),
      origin_(dot(before, std::span(strides_).subspan(1))),
      interior_(DType::F32, image.shape, strides_, image.strides) {
  const auto add_margin = [&](size_t axis, int64_t start, int64_t length) {
    Shape slab = shape_;
    slab[axis] = length;
    if (length > 0) {
      margins_.emplace_back(start * strides_[axis],
                            StridedCopy(DType::F32, slab, strides_, Shape(slab.size())));
    }
  };
  for (size_t i = 0; i < before.size(); ++i) {
    add_margin(i + 1, 0, before[i]);
    add_margin(i + 1, shape_[i + 1] - after[i], after[i]);
  }
}

void PaddedImage::fill(const Threads& threads, float* padded, const float* image,
                       float padding) const {
  for (const auto& [offset, margin] : margins_) margin.run(threads, padded + offset, &padding);
  interior_.run(threads, padded + origin_, image);
}

}  // namespace infer::cpu
