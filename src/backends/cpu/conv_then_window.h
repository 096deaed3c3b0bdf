#pragma once

#include "optim/rule.h"

namespace infer::cpu {

/// A convolution of floats or bytes, perhaps with an epilogue, and the depthwise convolution or
/// pooling that alone reads it. What passes between them is often the largest tensor of a network,
/// and is never stored. The inputs are the convolution's, then any filters of the window.
struct ConvThenWindow {
  static constexpr std::string_view kName = "ConvThenWindow";
  auto fields() const { return std::tie(conv, window, conv_input_count, shape); }
  std::string_view name() const { return conv.name(); }
  Facts infer(Inputs /*inputs*/) const { return {{DType::F32, shape}}; }
  Values decompose(Inputs inputs) const;
  Dim flops(Inputs inputs, const Facts& outputs) const;

  Inputs conv_inputs(Inputs all) const { return all.first(conv_input_count); }

  Op conv;
  Op window;
  size_t conv_input_count;
  Dims shape;
};

Rule fuse_conv_and_window();

}  // namespace infer::cpu
