#include "backends/cpu/kernel_table.h"

namespace infer::cpu {
namespace {

/// Where several accept a site, the first wins.
constexpr std::array kKernels{
    &kTypedElementwise,
    &kQuantize,
    &kElementwise,
    &kMatMul,
    &kPlanePool,
    &kSlidingWindow,
    &kConv,
    &kConvThenWindow,
    &kOneDnnConv,
    &kAttention,
    &kLayerNorm,
    &kSoftmax,
    &kReduce,
    &kResize,
    &kConcat,
    &kGather,
    &kTrees,
    &kTreesInDoubles,
    &kThreaded,
    &kBlockMatMul,
    &kDynamicQuantize,
    &kIntegerProduct,
    &kLinearAttention,
    &kRecurrent,
    &kLogSoftmax,
    &kTypedMatMul,
    &kGroupNorm,
    &kHost,
};

}  // namespace

Site::Site(const Op& whole, Inputs all_inputs, Threads pool)
    : op(whole.as<WithEpilogue>() ? whole.as<WithEpilogue>()->core : whole),
      inputs(all_inputs),
      threads(pool) {
  if (const auto* fused = whole.as<WithEpilogue>()) {
    inputs = fused->core_inputs(all_inputs);
    expression = &fused->epilogue;
    expression_inputs = all_inputs.subspan(inputs.size());
  }
}

bool Site::is_f32() const {
  return std::ranges::all_of(
      inputs, [](Value input) { return input.dtype() == DType::F32 && !input.fact().is_empty(); });
}

Epilogue Site::epilogue() const {
  return expression ? Epilogue(*expression, expression_inputs, static_cast<int>(inputs.size()))
                    : Epilogue();
}

const KernelType* find_kernel(const Site& site) {
  for (const KernelType* type : kKernels) {
    if (!type->accepts(site)) continue;
    const bool fits = !site.expression ||
                      (type->has_epilogue &&
                       Epilogue::can_run(*site.expression, site.op.infer(site.inputs)[0].shape,
                                         site.expression_inputs, type->stores_bytes));
    return fits ? type : nullptr;
  }
  return nullptr;
}

}  // namespace infer::cpu
