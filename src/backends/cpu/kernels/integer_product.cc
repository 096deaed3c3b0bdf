#include <bit>

#include "backends/cpu/direct_conv.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/onednn_bytes.h"
#include "backends/cpu/result_rows.h"
#include "backends/cpu/simd/byte_gemm.h"

namespace infer::cpu {
namespace {

constexpr int kBytesInWord = PackedBytes::kBytesInWord;

/// Unsigned bytes times constant ones. Four bytes of depth take the place of one float, so windows,
/// padding and the cutting into tasks are those of the float32 kernels.
class IntegerProductKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<IntegerProduct>();
    if (!op || !PackedBytes::can_serve(*op, site.inputs)) return false;
    const auto* conv = op->core.as<Conv>();
    return site.inputs[0].dtype() == DType::U8 && (!conv || conv->window.channels_last) &&
           ask_value(site.inputs[0].size(-1)) % kBytesInWord == 0 &&
           (!site.expression || op->dtype == DType::F32);
  }

  explicit IntegerProductKernel(const Site& site)
      : threads_(site.threads), epilogue_(site.epilogue()), op_(*site.op.as<IntegerProduct>()) {
    const int rank = site.inputs[1].rank();
    const Permutation order =
        op_.core.as<Conv>() ? filter_order(rank) : Permutation::identity(rank);
    weights_ = as_matrix(*site.inputs[1].constant(), order).form<PackedBytes>("bytes", threads_);

    const Panels& panels = weights_->panels();
    const Tensor given = site.inputs[3].constant()->values().cast(DType::I32);
    sums_.resize(panels.padded_columns());
    zeros_.resize(sums_.size());
    for (int64_t column = 0; column < panels.columns; ++column) {
      zeros_[column] = given.values<std::int32_t>()[column % given.size()] - weights_->offset();
      sums_[column] = static_cast<std::int32_t>(weights_->column_sums()[column] -
                                                panels.depth * kBytesInWord * zeros_[column]);
    }
    if (std::ranges::count(zeros_, 0) == std::ssize(zeros_)) zeros_.clear();
  }

  std::string name() const override { return "byte gemm"; }
  bool holds(int input) const override { return input == 1 || input == 3; }
  bool writes(const Layout& layout) const override { return has_even_rows(layout); }

  Launch bind(const BoundOperands& operands) const override {
    // A matrix product is a convolution of its rows, with a window of no axes.
    const auto* conv = op_.core.as<Conv>();
    const auto as_image = [&](const Shape& shape) {
      return conv ? shape : Shape{volume(shape) / shape.back(), shape.back()};
    };
    Shape words = as_image(operands.inputs[0].shape);
    words.back() /= kBytesInWord;
    Scratch scratch;
    const DirectConv product(
        threads_, conv ? conv->window : Window{}, 1, {words, row_major_strides(words)},
        as_image(operands.outputs[0]), operands.sizes, scratch,
        [&](const LeftRows& rows) { return Gemm(threads_, rows, weights_->panels()); });
    const int64_t columns = weights_->panels().columns;
    const int64_t pixels = volume(operands.outputs[0]) / columns;
    const bool is_matrix = !conv || std::ranges::all_of(conv->window.axes, &WindowAxis::is_point);
    const auto onednn = is_matrix ? OneDnnBytes::plan(threads_, pixels, *weights_) : std::nullopt;
    const Scratch::Part sums = scratch.add(onednn ? pixels * columns : 0);
    const Scratch::Part spare = scratch.add(onednn ? onednn->scratch_floats : 0);
    const auto run = [=, this, rows = ResultRows(epilogue_, operands)](const Frame& frame) {
      const std::uint8_t zero = *pointer<std::uint8_t>(frame.inputs[2]);
      const float* const left = product.prepare(frame, std::bit_cast<float>(zero * 0x01010101U));
      if (onednn) onednn->run(left, sums.in(frame), spare.in(frame));
      const ByteZeros zeros{zero,
                            sums_.data(),
                            zeros_.empty() ? nullptr : zeros_.data(),
                            op_.dtype == DType::F32,
                            onednn ? sums.in(frame) : nullptr,
                            columns};
      auto result = rows.in(frame);
      result.zeros = &zeros;
      product.gemm().run(left, weights_->data(), result, frame);
    };
    return {.run = run,
            .scratch_bytes = scratch.bytes(),
            .method = onednn ? "oneDNN bytes" : "",
            .overwritable_inputs = product.gemm().overwritable_inputs(epilogue_)};
  }

 private:
  Threads threads_;
  Epilogue epilogue_;
  IntegerProduct op_;
  std::shared_ptr<const PackedBytes> weights_;
  std::vector<std::int32_t> sums_;
  std::vector<std::int32_t> zeros_;
};

}  // namespace

const KernelType kIntegerProduct = KernelType::of<IntegerProductKernel>();

}  // namespace infer::cpu
