#include "backends/gpu/kernel_table.h"

#include "backends/gpu/numbers.h"
#include "core/graph_ops.h"

namespace infer::gpu {
namespace {

constexpr std::array kKernels{
    &kElementwise, &kCopy,        &kMatMul, &kConv,    &kAttention,      &kLayerNorm,
    &kSoftmax,     &kReduce,      &kPool,   &kConcat,  &kGather,         &kPad,
    &kResize,      &kBlockMatMul, &kIota,   &kScatter, &kGatherElements, &kFlatIndex,
    &kCumulate,    &kArgExtreme,
};

/// For the operands of an expression. Each axis may take two arguments, of which OpenCL promises
/// room for only so many.
constexpr size_t kMostAxes = 56;

/// A node as a core, whose result goes through an expression. Element-wise work is all expression:
/// its first input stands for the core's result.
struct Parts {
  Parts(const Op& op, Inputs inputs) : core(op), core_inputs(inputs) {
    if (const auto* fused = op.as<WithEpilogue>()) {
      core = fused->core;
      core_inputs = fused->core_inputs(inputs);
      expression = fused->epilogue;
    } else if (auto whole = Expression::of(op)) {
      core_inputs = inputs.first(1);
      expression = *std::move(whole);
      is_all_expression = true;
    }
  }

  DType core_type() const {
    return is_all_expression ? core_inputs[0].dtype() : core.infer(core_inputs)[0].dtype;
  }

  Op core;
  Inputs core_inputs;
  Expression expression = {.input_count = 1};
  bool is_all_expression = false;
};

class GeneratedKernel final : public Kernel {
 public:
  GeneratedKernel(const Op& op, Inputs inputs, const Backend& device, Gpu& gpu, bool allows_tf32)
      : GeneratedKernel(*find_kernel(op, inputs, gpu.traits()), Parts(op, inputs), gpu) {
    allows_tf32_ = allows_tf32;
    output_type_ = op.infer(inputs)[0].dtype;
    for (const Value& input : inputs) {
      const int index = static_cast<int>(inputs_.size());
      inputs_.push_back({input.dtype(), {}, {}, {Origin::Kind::Input, index}, input.uniform()});
    }
    if (!type_.holding) return;
    if (const auto holding = type_.holding({core_, inputs.first(core_inputs_), gpu.traits()})) {
      hold(inputs[holding->input], *holding, device);
    }
  }

  std::string name() const override { return std::string(type_.name); }
  bool holds(int input) const override { return inputs_[input].origin.kind == Origin::Kind::Held; }
  bool reads(int /*input*/, const Layout& /*layout*/) const override { return true; }
  bool writes(const Layout& /*layout*/) const override { return true; }

  Launch bind(const BoundOperands& operands) const override {
    std::vector<Operand> inputs = inputs_;
    std::vector<int> overwritable;
    for (int index = 0; index < std::ssize(inputs); ++index) {
      inputs[index].shape = operands.inputs[index].shape;
      if (holds(index)) continue;
      inputs[index].strides = operands.inputs[index].strides;
      if (index >= core_inputs_ || (index == 0 && type_.works_in_place)) {
        overwritable.push_back(index);
      }
    }
    Result result{
        {output_type_, operands.outputs[0], operands.result_strides, {Origin::Kind::Output}},
        core_type_,
        expression_,
        {inputs.begin() + core_inputs_, inputs.end()}};
    inputs.erase(inputs.begin() + core_inputs_, inputs.end());
    Binder binder(gpu_, allows_tf32_, core_, operands.sizes, std::move(inputs), std::move(result));
    type_.bind(binder);
    return std::move(binder).finish(std::move(overwritable));
  }

 private:
  GeneratedKernel(const KernelType& type, const Parts& parts, Gpu& gpu)
      : type_(type),
        gpu_(gpu),
        core_(parts.core),
        core_inputs_(static_cast<int>(parts.core_inputs.size())),
        core_type_(parts.core_type()),
        expression_(parts.expression) {}

  void hold(Value input, const Holding& holding, const Backend& device) {
    const auto& constant = input.constant();
    if (!constant || volume(constant->view.shape) > constant->weight->size()) return;
    Constant arranged = holding.stays_narrow ? constant->as_stored() : *constant;
    arranged.view.shape = holding.order(arranged.view.shape);
    arranged.view.strides = holding.order(arranged.view.strides);
    inputs_[holding.input] = {arranged.dtype,
                              {},
                              holding.order.inverse()(row_major_strides(arranged.view.shape)),
                              {Origin::Kind::Held, 0, 0, uploaded(arranged, device)}};
  }

  const KernelType& type_;
  Gpu& gpu_;
  Op core_;
  int core_inputs_;
  DType core_type_;
  Expression expression_;
  bool allows_tf32_ = false;
  DType output_type_ = DType::F32;
  std::vector<Operand> inputs_;  // As far as they are known without sizes.
};

}  // namespace

bool Site::is_computable() const {
  std::vector<DType> types;
  for (const Value& input : inputs) types.push_back(input.dtype());
  return can_compute({}, std::move(types), traits.has_f64);
}

const KernelType* find_kernel(const Op& op, Inputs inputs, const Traits& traits) {
  if (op.as<Copy>()) return is_plain(inputs[0].dtype()) ? &kCopy : nullptr;
  if (std::ranges::any_of(inputs,
                          [](Value x) { return !is_plain(x.dtype()) || x.fact().is_empty(); })) {
    return nullptr;
  }
  const Parts parts(op, inputs);
  const Site site{parts.core, parts.core_inputs, traits};
  const auto* const found =
      std::ranges::find_if(kKernels, [&](const KernelType* type) { return type->accepts(site); });
  if (found == kKernels.end()) return nullptr;
  if (!op.as<WithEpilogue>() && !parts.is_all_expression) return *found;

  std::vector<DType> types{parts.core_type()};
  size_t axes = 0;
  for (const Value& input : inputs.subspan(parts.core_inputs.size())) {
    types.push_back(input.dtype());
    axes += input.rank();
  }
  const bool fits = (*found)->has_epilogue && axes <= kMostAxes &&
                    can_compute(parts.expression, std::move(types), traits.has_f64);
  return fits ? *found : nullptr;
}

std::unique_ptr<Kernel> make_kernel(const Op& op, Inputs inputs, const Backend& device, Gpu& gpu,
                                    bool allows_tf32) {
  return std::make_unique<GeneratedKernel>(op, inputs, device, gpu, allows_tf32);
}

}  // namespace infer::gpu
