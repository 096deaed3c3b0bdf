#pragma once

#include "backends/cpu/gemm.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/padded_image.h"
#include "ops/window.h"

namespace infer::cpu {

/// A convolution of fixed sizes as one matrix product, whose left rows are the windows of a
/// channels-last image, read where they lie.
class DirectConv {
 public:
  /// `product` makes the `Gemm` for the rows of the windows.
  DirectConv(const Threads& threads, const Window& window, int64_t groups, const Strided& image,
             const Shape& output, const Sizes& sizes, Scratch& scratch,
             const std::function<Gemm(const LeftRows&)>& product);

  /// The left matrix: the first input, or a padded copy of it that this makes.
  const float* prepare(const Frame& frame, float padding = 0) const;
  const Gemm& gemm() const { return gemm_; }

 private:
  Threads threads_;
  std::optional<PaddedImage> padded_;
  Scratch::Part copy_;
  Gemm gemm_;
};

}  // namespace infer::cpu
