#include "backends/cpu/conv_then_window.h"

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/pairing.h"
#include "backends/cpu/processor.h"
#include "backends/cpu/sliding_window.h"
#include "ops/integer_product.h"
#include "ops/pool.h"

namespace infer::cpu {
namespace {

/// Whether it is a 2-D convolution that runs as a plain matrix product whatever its sizes.
bool is_direct(const Node& node) {
  const Site site(node.op, node.inputs, Threads(1));
  if (const auto* integers = site.op.as<IntegerProduct>()) {
    // Fusing would give up oneDNN's instructions.
    return find_kernel(site) == &kIntegerProduct && integers->core.as<Conv>() &&
           site.inputs[0].rank() == 4 && !processor().has_other_byte_products;
  }
  if (find_kernel(site) != &kConv || site.op.as<Conv>()->groups > 1) return false;
  // Fusing gives up pairing, which gains more where sums are long.
  const Shape filters = hints(site.inputs[1].shape());
  if (Pairing::gain({volume(filters) / filters[0], filters[0]}) > 1.2) return false;
  const std::vector<WindowAxis>& axes = site.op.as<Conv>()->window.axes;
  const auto strides = [](const WindowAxis& axis) { return axis.stride > 1; };
  const auto is_point = [](const WindowAxis& axis) { return axis.size == 1; };
  return axes.size() == 2 &&
         (std::ranges::any_of(axes, strides) || std::ranges::all_of(axes, is_point));
}

bool propose(Match& m) {
  const Node& root = m.root();
  const Value between = root.inputs[0];
  if (between.use_count() != 1 || between.dtype() != DType::F32 || between.fact().is_empty() ||
      !is_direct(between.node()) || !SlidingWindow::accepts(root.op, root.inputs.back())) {
    return false;
  }
  Values inputs = between.node().inputs;
  const ConvThenWindow op{between.node().op, root.op, inputs.size(), root.outputs[0].shape};
  inputs.insert(inputs.end(), root.inputs.begin() + 1, root.inputs.end());
  return m.replace(wire(op, m.tap(inputs)));
}

}  // namespace

Values ConvThenWindow::decompose(Inputs inputs) const {
  Values operands{wire(conv, conv_inputs(inputs))};
  if (inputs.size() > conv_input_count) operands.push_back(inputs.back());
  return {wire(window, operands)};
}

Dim ConvThenWindow::flops(Inputs inputs, const Facts& outputs) const {
  const Inputs own = conv_inputs(inputs);
  // A window's cost depends on its filters and its result, and not on its image.
  return conv.flops(own, conv.infer(own)) + window.flops(inputs.last(2), outputs);
}

Rule fuse_conv_and_window() {
  return {"fuse-conv-and-window", patterns::either({patterns::op<Conv>(), patterns::op<Pool>()}),
          propose};
}

}  // namespace infer::cpu
