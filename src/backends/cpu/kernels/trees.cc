#include "backends/cpu/kernel_table.h"
#include "backends/cpu/tree_sweeper.h"
#include "backends/cpu/tree_walker.h"

namespace infer::cpu {
namespace {

/// A sweep takes about as long for one row as for a whole block.
constexpr int64_t kFewestSweptRows = 24;
constexpr int64_t kWalkedRows = 32;

template <class Float>
class TreeKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    return site.op.as<TreeEnsemble>() && site.inputs[0].dtype() == dtype_of<Float>() &&
           !site.inputs[0].fact().is_empty();
  }

  explicit TreeKernel(const Site& site)
      : threads_(site.threads),
        forest_(site.op.as<TreeEnsemble>()->forest),
        walker_(*site.op.as<TreeEnsemble>()) {
    const int64_t rows = site.inputs[0].size(0).constant().value_or(kUnbounded);
    const bool sums = site.op.as<TreeEnsemble>()->combine == TreeEnsemble::Combine::Sum;
    if (sums && site.is_f32() && rows >= kFewestSweptRows) sweeper_ = TreeSweeper::make(*forest_);
  }

  std::string name() const override { return sweeper_ ? "sweep or walk" : "walk"; }

  Launch bind(const BoundOperands& operands) const override {
    const Shape& shape = operands.inputs[0].shape;
    if constexpr (std::is_same_v<Float, float>) {
      if (sweeper_ && shape[0] >= kFewestSweptRows) {
        return in_blocks(*sweeper_, shape[0], shape[1], kSweptRows, sweeper_->scratch_bytes());
      }
    }
    const int64_t block = std::min(shape[0], kWalkedRows);
    return in_blocks(walker_, shape[0], shape[1], block, walker_.scratch_bytes(block));
  }

 private:
  template <class Method>
  Launch in_blocks(const Method& method, int64_t rows, int64_t features, int64_t block,
                   int64_t bytes) const {
    Scratch scratch;
    const Scratch::Part own = scratch.add(ceil_div(bytes, sizeof(float)), threads_.count());
    const auto run = [=, this, &method](const Frame& frame) {
      threads_.for_each(ceil_div(rows, block), [&](int64_t task, int worker) {
        const int64_t first = task * block;
        method.run(pointer<Float>(frame.inputs[0]) + first * features,
                   std::min(block, rows - first), features, own.in(frame, worker),
                   pointer<Float>(frame.outputs[0]) + first * forest_->targets);
      });
    };
    return {run, scratch.bytes()};
  }

  Threads threads_;
  std::shared_ptr<const Forest> forest_;
  TreeWalker<Float> walker_;
  std::optional<TreeSweeper> sweeper_;
};

}  // namespace

const KernelType kTrees = KernelType::of<TreeKernel<float>>();
const KernelType kTreesInDoubles = KernelType::of<TreeKernel<double>>();

}  // namespace infer::cpu
