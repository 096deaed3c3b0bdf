#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/convert.h"
#include "backends/cpu/simd/reductions.h"
#include "ops/quantize.h"

namespace infer::cpu {
namespace {

class DynamicQuantizeKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) { return site.op.as<DynamicQuantize>() && site.is_f32(); }

  explicit DynamicQuantizeKernel(const Site& site) : threads_(site.threads) {}

  std::string name() const override { return "rows"; }

  Launch bind(const BoundOperands& operands) const override {
    constexpr int64_t kPiece = 8192;
    const int64_t count = volume(operands.outputs[0]);
    const int64_t pieces = ceil_div(count, kPiece);
    Scratch scratch;
    const Scratch::Part extremes = scratch.add(2 * pieces + 1);
    const auto run = [=, this](const Frame& frame) {
      const float* const x = pointer<float>(frame.inputs[0]);
      const auto length = [&](int64_t piece) { return std::min(count - piece * kPiece, +kPiece); };
      float* const found = extremes.in(frame);
      found[2 * pieces] = 0;
      threads_.for_each(pieces, [&](int64_t piece, int) {
        found[2 * piece] = reduce_row(Reduction::Min, x + piece * kPiece, length(piece));
        found[2 * piece + 1] = reduce_row(Reduction::Max, x + piece * kPiece, length(piece));
      });
      const float low = reduce_row(Reduction::Min, found, 2 * pieces + 1);
      const float range = reduce_row(Reduction::Max, found, 2 * pieces + 1) - low;
      const float scale = *pointer<float>(frame.outputs[1]) = range == 0 ? 1 : range / 255;
      auto* const zero = pointer<std::uint8_t>(frame.outputs[2]);
      quantize_row(&low, 1, -scale, 0, zero);
      threads_.for_each(pieces, [&](int64_t piece, int) {
        quantize_row(x + piece * kPiece, length(piece), scale, *zero,
                     pointer<std::uint8_t>(frame.outputs[0]) + piece * kPiece);
      });
    };
    return {run, scratch.bytes()};
  }

 private:
  Threads threads_;
};

}  // namespace

const KernelType kDynamicQuantize = KernelType::of<DynamicQuantizeKernel>();

}  // namespace infer::cpu
