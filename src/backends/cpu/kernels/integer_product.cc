#include "backends/cpu/byte_weights.h"
#include "backends/cpu/direct_conv.h"
#include "backends/cpu/onednn_bytes.h"
#include "backends/cpu/result_rows.h"

namespace infer::cpu {
namespace {

/// Unsigned bytes times constant ones.
class IntegerProductKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static constexpr bool kStoresBytes = true;
  static bool accepts(const Site& site) {
    return ByteWeights::accepts(site) &&
           (!site.expression || site.op.as<IntegerProduct>()->dtype == DType::F32);
  }

  explicit IntegerProductKernel(const Site& site)
      : threads_(site.threads),
        epilogue_(site.epilogue()),
        core_(site.op.as<IntegerProduct>()->core),
        weights_(site) {}

  std::string name() const override { return "byte gemm"; }
  bool holds(int input) const override { return ByteWeights::holds(input); }
  bool writes(const Layout& layout) const override { return has_even_rows(layout); }

  Launch bind(const BoundOperands& operands) const override {
    // A matrix product is a convolution of its rows, with a window of no axes.
    const auto* conv = core_.as<Conv>();
    const auto as_image = [&](const Shape& shape) {
      return conv ? shape : Shape{volume(shape) / shape.back(), shape.back()};
    };
    const PackedBytes& packed = weights_.packed();
    const auto passes = epilogue_.stores_bytes() ? Gemm::Passes::One : Gemm::Passes::Any;
    Scratch scratch;
    const DirectConv product(
        threads_, conv ? conv->window : Window{}, 1,
        ByteWeights::as_words(as_image(operands.inputs[0].shape)), as_image(operands.outputs[0]),
        operands.sizes, scratch,
        [&](const LeftRows& rows) { return Gemm(threads_, rows, packed.panels(), {0}, passes); });
    const int64_t columns = packed.panels().columns;
    const int64_t pixels = volume(operands.outputs[0]) / columns;
    const bool is_matrix = !conv || std::ranges::all_of(conv->window.axes, &WindowAxis::is_point);
    const auto onednn = is_matrix ? OneDnnBytes::plan(threads_, pixels, packed) : std::nullopt;
    const Scratch::Part sums = scratch.add(onednn ? pixels * columns : 0);
    const Scratch::Part spare = scratch.add(onednn ? onednn->scratch_floats : 0);
    const auto run = [=, this, rows = ResultRows(epilogue_, operands)](const Frame& frame) {
      ByteZeros zeros = weights_.zeros(frame);
      const float* const left = product.prepare(frame, zeros.padding());
      if (onednn) {
        onednn->run(left, sums.in(frame), spare.in(frame));
        zeros.given = {sums.in(frame), columns, 1};
      }
      auto result = rows.in(frame);
      result.zeros = &zeros;
      product.gemm().run(left, weights_.packed().data(), result, frame);
    };
    return {.run = run,
            .scratch_bytes = scratch.bytes(),
            .method = onednn ? "oneDNN bytes" : "",
            .overwritable_inputs = product.gemm().overwritable_inputs(epilogue_)};
  }

 private:
  Threads threads_;
  Epilogue epilogue_;
  Op core_;
  ByteWeights weights_;
};

}  // namespace

const KernelType kIntegerProduct = KernelType::of<IntegerProductKernel>();

}  // namespace infer::cpu
