#pragma once

#include "backends/cpu/strided_copy.h"

namespace infer::cpu {

/// Copies channels-last images of any strides into dense memory with padding around them, so that a
/// window can slide with no test for the edge.
class PaddedImage {
 public:
  /// `before` and `after` have an entry for each spatial axis.
  PaddedImage(const Strided& image, const Shape& before, const Shape& after);

  const Shape& strides() const { return strides_; }
  int64_t floats() const { return volume(shape_); }
  void fill(const Threads& threads, float* padded, const float* image, float padding) const;

 private:
  Shape shape_;
  Shape strides_;
  int64_t origin_;
  StridedCopy interior_;
  std::vector<std::pair<int64_t, StridedCopy>> margins_;
};

}  // namespace infer::cpu
