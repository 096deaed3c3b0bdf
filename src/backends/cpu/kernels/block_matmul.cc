#include "ops/block_matmul.h"

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/packed_matrix.h"
#include "backends/cpu/simd/block_gemm.h"

namespace infer::cpu {
namespace {

int64_t block_panel_width() { return int64_t{kBlockPanelVectors} * lanes(); }

/// Packed levels in panels, moved a word at a time and otherwise just as the file has them.
class PackedLevels final : public WeightForm {
 public:
  PackedLevels(const Tensor& levels, const Threads& threads)
      : words(as_words(levels.contiguous()), threads, {block_panel_width()}),
        is_dense_(levels.is_contiguous()) {}

  bool is_lossless() const override { return is_dense_; }
  void restore(const Tensor& levels) const override { words.restore(as_words(levels)); }

  PackedMatrix words;

 private:
  static Tensor as_words(const Tensor& levels) {
    const int64_t columns = levels.shape()[0];
    const int64_t depth = levels.size() / columns / 4;
    return Tensor::share(levels.shared_data(), DType::I32, {columns, depth})
        .view({depth, columns}, {1, depth});
  }

  bool is_dense_;
};

class BlockMatMulKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<BlockMatMul>();
    const auto is_weight = [](Value input) { return input.constant() && !input.fact().is_empty(); };
    return op && op->bits >= 4 && site.inputs[0].dtype() == DType::F32 &&
           !site.inputs[0].fact().is_empty() &&
           std::ranges::all_of(site.inputs.subspan(1), is_weight) &&
           ask_value(site.inputs[1].size(2)) % (2 * op->bits) == 0;
  }

  explicit BlockMatMulKernel(const Site& site)
      : threads_(site.threads),
        epilogue_(site.epilogue()),
        op_(*site.op.as<BlockMatMul>()),
        input_count_(static_cast<int>(site.inputs.size())),
        levels_(site.inputs[1].constant()->form<PackedLevels>("block levels", threads_)) {
    const auto packed = [&](int input) {
      return PackedMatrix::of(*site.inputs[input].constant(), Permutation({1, 0}), threads_,
                              {block_panel_width()});
    };
    scales_ = packed(2);
    if (input_count_ > 3) zeros_ = packed(3);
  }

  std::string name() const override { return op_.may_quantize_left ? "blocks, int8" : "blocks"; }
  bool holds(int input) const override { return input > 0 && input < input_count_; }

  Launch bind(const BoundOperands& operands) const override {
    const int64_t depth = operands.inputs[0].shape.back();
    const int64_t blocks = scales_->panels().depth;
    const BlockProduct whole{.is_left_quantized = op_.may_quantize_left,
                             .rows = volume(operands.inputs[0].shape) / depth,
                             .bits = op_.bits,
                             .block = depth / blocks,
                             .blocks = blocks};
    Scratch scratch;
    const Scratch::Part quantized =
        scratch.add(whole.is_left_quantized ? whole.rows * whole.left_step() : 0);
    const auto run = [=, this](const Frame& frame) {
      BlockProduct product = whole;
      product.left = pointer<float>(frame.inputs[0]);
      if (product.is_left_quantized) {
        threads_.for_ranges(product.rows, depth, [&](int64_t first, int64_t last, int) {
          for (int64_t row = first; row < last; ++row) {
            quantize_blocks(product.left + row * depth, product.bits, product.block, blocks,
                            quantized.in(frame) + row * product.left_step());
          }
        });
        product.left = quantized.in(frame);
      }
      const int64_t columns = scales_->panels().columns;
      const BoundEpilogue epilogue(epilogue_, frame, columns);
      product.result = {pointer<float>(frame.outputs[0]), columns, &epilogue};
      multiply(product);
    };
    return {run, scratch.bytes()};
  }

 private:
  void multiply(const BlockProduct& whole) const {
    const Panels& panels = levels_->words.panels();
    const int64_t row_blocks = ceil_div(whole.rows, kMostBlockRows);
    const int64_t cost = whole.rows / row_blocks * panels.depth * panels.width;
    threads_.for_ranges(row_blocks * panels.count(), cost, [&](int64_t first, int64_t last, int) {
      for (int64_t task = first; task < last; ++task) {
        const int64_t row_block = task / panels.count();
        const int64_t panel = task % panels.count();
        const auto table = [&](const PackedMatrix& matrix) {
          const Panels& own = matrix.panels();
          return BlockTable{own.at(matrix.data(), own.offset_of(panel)), own.dtype};
        };
        BlockProduct part = whole;
        part.first_row = whole.rows * row_block / row_blocks;
        part.rows = whole.rows * (row_block + 1) / row_blocks - part.first_row;
        part.left += part.first_row * whole.left_step();
        part.levels = static_cast<const std::int32_t*>(table(levels_->words).data);
        part.scales = table(*scales_);
        if (zeros_) part.zeros = table(*zeros_);
        part.step = panels.step_in(panel);
        part.columns = panels.columns_in(panel);
        part.first_column = panel * panels.width;
        multiply_blocks(part);
      }
    });
  }

  Threads threads_;
  Epilogue epilogue_;
  BlockMatMul op_;
  int input_count_;
  std::shared_ptr<const PackedLevels> levels_;
  std::shared_ptr<const PackedMatrix> scales_;
  std::shared_ptr<const PackedMatrix> zeros_;
};

}  // namespace

const KernelType kBlockMatMul = KernelType::of<BlockMatMulKernel>();

}  // namespace infer::cpu
