#include "backends/cpu/kernel_table.h"
#include "core/job.h"
#include "core/measure.h"
#include "ops/couple_pairs.h"
#include "ops/cumulate.h"
#include "ops/distinct.h"
#include "ops/find.h"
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
    Row::of<ArgExtreme>(), Row::of<CountTrue>(),      Row::of<Cumulate>(),    Row::of<FlatIndex>(),
    Row::of<Fourier>(),    Row::of<GatherElements>(), Row::of<NonZero>(),     Row::of<Pad>(),
    Row::of<RegionPool>(), Row::of<Sample>(),         Row::of<Scatter>(),     Row::of<Suppress>(),
    Row::of<TopK>(),       Row::of<Uniform>(),        Row::of<CouplePairs>(), Row::of<Find>(),
};

const Row* row_of(const Op& op) {
  const auto* row = std::ranges::find(kRows, op.type(), &Row::type);
  return row == kRows.end() ? nullptr : row;
}

/// Runs an operator's own evaluation, with its operands where they lie.
class InPlaceKernel : public Kernel {
 public:
  explicit InPlaceKernel(const Site& site) : op_(site.op) {
    for (const Value& input : site.inputs) input_types_.push_back(input.dtype());
    for (const Fact& output : op_.infer(site.inputs)) output_types_.push_back(output.dtype);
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
      evaluate(op_, {all.first(layouts.size()), all.last(shapes.size()), sizes});
    }};
  }

 private:
  virtual void evaluate(const Op& op, const Evaluation& call) const = 0;

  Op op_;
  std::vector<DType> input_types_;
  std::vector<DType> output_types_;
};

/// For operators that do no arithmetic to speak of, and so have one implementation: those on
/// strings and containers, those that need the run in progress, and a few that sort or measure.
class HostKernel final : public InPlaceKernel {
 public:
  static bool accepts(const Site& site) {
    const Op& op = site.op;
    if (op.is_composite() || op.is_view()) return false;
    return op.is_impure() || op.as<AsIntegers>() || op.as<Distinct>() ||
           !std::ranges::all_of(site.inputs, is_plain, &Value::dtype) ||
           !std::ranges::all_of(op.infer(site.inputs), is_plain, &Fact::dtype);
  }

  using InPlaceKernel::InPlaceKernel;

  std::string name() const override { return "host"; }

 private:
  void evaluate(const Op& op, const Evaluation& call) const override { op.evaluate(call); }
};

/// Long items allocate and poll as they go, so the workers join the caller's job for them.
void spread(const Threads& threads, int64_t items, int64_t cost, const RangeWork& work) {
  constexpr int64_t kLongItem = 1 << 16;
  Heap& heap = Job::heap();
  const Cancellation* const cancellation = Job::cancellation();
  threads.for_ranges(items, cost, [&](int64_t first, int64_t last, int) {
    if (cost < kLongItem) return work(first, last);
    const Job job(heap, cancellation);
    work(first, last);
  });
}

class ThreadedKernel final : public InPlaceKernel {
 public:
  static bool accepts(const Site& site) {
    return row_of(site.op) && is_plain(site.inputs[0].dtype());
  }

  explicit ThreadedKernel(const Site& site)
      : InPlaceKernel(site),
        row_(*row_of(site.op)),
        for_ranges_([threads = site.threads](int64_t items, int64_t cost, const RangeWork& work) {
          spread(threads, items, cost, work);
        }) {}

  std::string name() const override { return "threaded"; }

  /// A transposed input is better left to a copy, which works in blocks.
  bool reads(int /*input*/, const Layout& layout) const override {
    const int last = static_cast<int>(layout.shape.size()) - 1;
    return row_.reads_strides &&
           (last < 0 || layout.is_dense_along(last) || layout.strides[last] == 0);
  }

 private:
  void evaluate(const Op& op, const Evaluation& call) const override {
    row_.evaluate(op, call, for_ranges_);
  }

  const Row& row_;
  ForRanges for_ranges_;
};

}  // namespace

const KernelType kHost = KernelType::of<HostKernel>();
const KernelType kThreaded = KernelType::of<ThreadedKernel>();

}  // namespace infer::cpu
