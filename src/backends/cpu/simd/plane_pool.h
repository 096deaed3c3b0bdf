#pragma once

#include "backends/cpu/simd/slide.h"

namespace infer::cpu {

/// `slide_window` for several lines of a pooling of one channel, with no epilogue, on vectors of
/// neighbouring pixels. For each it pools the `lines` that it covers into one, and then along that.
///
/// `padded` has a row for each, which holds what stands for padding as far as whole vectors of
/// windows reach on both sides.
void pool_plane_lines(const Slide& slide, std::span<const std::vector<Slide::Line>> lines,
                      float* padded, int64_t padded_step);

}  // namespace infer::cpu
