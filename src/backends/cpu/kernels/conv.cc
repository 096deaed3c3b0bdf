#include "ops/conv.h"

#include "backends/cpu/direct_conv.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/result_rows.h"
#include "backends/cpu/winograd.h"

namespace infer::cpu {
namespace {

Packing packing_for(const Conv& conv, Value filters) {
  if (conv.groups > 1) return Packing::in_groups(ask_value(filters.size(0)), conv.groups);
  return {.is_for_gemm = !WinogradTiles::can_serve(conv.window)};
}

/// A convolution as a matrix product, unless its groups would leave most lanes idle.
class ConvKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static bool accepts(const Site& site) {
    const auto* conv = site.op.as<Conv>();
    return conv && conv->window.channels_last && site.is_f32() && site.inputs[1].constant() &&
           2 * packing_for(*conv, site.inputs[1]).width >= lanes();
  }

  explicit ConvKernel(const Site& site)
      : threads_(site.threads),
        epilogue_(site.epilogue()),
        window_(site.op.as<Conv>()->window),
        filters_(PackedMatrix::of_filters(*site.inputs[1].constant(), threads_,
                                          packing_for(*site.op.as<Conv>(), site.inputs[1]))) {}

  std::string name() const override { return "gemm"; }
  bool holds(int input) const override { return input == 1; }
  /// The direct method transposes as it pads. Winograd's cannot, and with many channels repays a
  /// copy.
  bool reads(int input, const Layout& layout) const override {
    return input == 0 &&
           (layout.is_dense_along(window_.channel_axis()) || !WinogradTiles::can_serve(window_) ||
            layout.shape.back().hint() < lanes());
  }
  bool writes(const Layout& layout) const override { return has_even_rows(layout); }

  Launch bind(const BoundOperands& operands) const override {
    const ResultRows result(epilogue_, operands);
    if (const auto winograd = Winograd::plan(threads_, window_, operands, *filters_)) {
      return {[winograd, result](const Frame& frame) { winograd->run(frame, result.in(frame)); },
              winograd->scratch_bytes(), "winograd", epilogue_.overwritable_inputs()};
    }

    Scratch scratch;
    const DirectConv conv(threads_, window_, filters_->panels().groups, operands.inputs[0],
                          operands.outputs[0], operands.sizes, scratch, [&](const LeftRows& rows) {
                            return Gemm(threads_, rows, *filters_, scratch);
                          });
    const auto run = [this, conv, result](const Frame& frame) {
      conv.gemm().run(conv.prepare(frame), filters_->data(), result.in(frame), frame);
    };
    return {.run = run,
            .scratch_bytes = scratch.bytes(),
            .method = conv.gemm().method(),
            .overwritable_inputs = conv.gemm().overwritable_inputs(epilogue_)};
  }

 private:
  Threads threads_;
  Epilogue epilogue_;
  Window window_;
  std::shared_ptr<const PackedMatrix> filters_;
};

}  // namespace

const KernelType kConv = KernelType::of<ConvKernel>();

}  // namespace infer::cpu
