#include "backends/cpu/kernel_table.h"
#include "ops/cumulate.h"
#include "ops/fourier.h"
#include "ops/non_zero.h"
#include "ops/pad.h"
#include "ops/random.h"
#include "ops/sample.h"
#include "ops/scatter.h"
#include "ops/suppress.h"
#include "ops/top_k.h"

namespace infer::cpu {
namespace {

/// What the kernel needs to know of an operator that `ops/ranges.h` describes.
struct Row {
  template <class T>
  static constexpr Row of() {
    return {&T::kName,
            [](const Op& op, const Evaluation& call, const ForRanges& for_ranges) {
              op.as<T>()->evaluate(call, for_ranges);
            },
            requires { T::kReadsStrides; }};
  }

  const std::string_view* type;
  void (*evaluate)(const Op&, const Evaluation&, const ForRanges&);
  bool reads_strides;
};

constexpr std::array kRows{
    Row::of<ArgExtreme>(), Row::of<CountTrue>(),      Row::of<Cumulate>(), Row::of<FlatIndex>(),
    Row::of<Fourier>(),    Row::of<GatherElements>(), Row::of<NonZero>(),  Row::of<Pad>(),
    Row::of<RegionPool>(), Row::of<Sample>(),         Row::of<Scatter>(),  Row::of<Suppress>(),
    Row::of<TopK>(),       Row::of<Uniform>(),
};

const Row* row_of(const Op& op) {
  const auto* row = std::ranges::find(kRows, op.type(), &Row::type);
  return row == kRows.end() ? nullptr : row;
}

/// Runs an operator's own evaluation on the thread pool, with its operands where they lie.
class ThreadedKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    return row_of(site.op) && is_plain(site.inputs[0].dtype());
  }

  explicit ThreadedKernel(const Site& site)
      : op_(site.op),
        row_(*row_of(op_)),
        for_ranges_([threads = site.threads](int64_t items, int64_t cost, const RangeWork& work) {
          threads.for_ranges(items, cost,
                             [&](int64_t first, int64_t last, int) { work(first, last); });
        }) {
    for (const Value& input : site.inputs) input_types_.push_back(input.dtype());
    for (const Fact& output : op_.infer(site.inputs)) output_types_.push_back(output.dtype);
  }

  std::string name() const override { return "threaded"; }

  /// A transposed input is better left to a copy, which works in blocks.
  bool reads(int /*input*/, const Layout& layout) const override {
    const int last = static_cast<int>(layout.shape.size()) - 1;
    return row_.reads_strides &&
           (last < 0 || layout.is_dense_along(last) || layout.strides[last] == 0);
  }

  Launch bind(const BoundOperands& operands) const override {
    return {[this, sizes = operands.sizes,
             layouts = std::vector(operands.inputs.begin(), operands.inputs.end()),
             shapes = std::vector(operands.outputs.begin(), operands.outputs.end())](
                const Frame& frame) {
      std::vector<Tensor> tensors;
      tensors.reserve(layouts.size() + shapes.size());
      for (size_t i = 0; i < layouts.size(); ++i) {
        tensors.push_back(Tensor::borrow(pointer(frame.inputs[i]), input_types_[i],
                                         layouts[i].shape, layouts[i].strides));
      }
      for (size_t i = 0; i < shapes.size(); ++i) {
        tensors.push_back(Tensor::borrow(pointer(frame.outputs[i]), output_types_[i], shapes[i]));
      }
      const std::span<const Tensor> all = tensors;
      row_.evaluate(op_, {all.first(layouts.size()), all.last(shapes.size()), sizes}, for_ranges_);
    }};
  }

 private:
  Op op_;
  const Row& row_;
  ForRanges for_ranges_;
  std::vector<DType> input_types_;
  std::vector<DType> output_types_;
};

}  // namespace

const KernelType kThreaded = KernelType::of<ThreadedKernel>();

}  // namespace infer::cpu
