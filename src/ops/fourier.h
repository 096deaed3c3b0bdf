#pragma once

#include "ops/ranges.h"

namespace infer {

/// The first `bins` terms of the discrete Fourier transform along the last axis but one. The last
/// axis holds a real part and, if it has size 2, an imaginary one; the result has both. It takes
/// float32 or float64, and computes in float64.
struct Fourier {
  static constexpr std::string_view kName = "Fourier";
  auto fields() const { return std::tie(bins, inverse); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;

  Dim bins;
  bool inverse = false;
};

}  // namespace infer
