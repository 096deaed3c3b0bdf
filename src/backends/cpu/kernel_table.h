#pragma once

#include "backends/cpu/epilogue.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/threads.h"

namespace infer::cpu {

/// A node that wants a kernel, with any epilogue set apart.
struct Site {
  Site(const Op& whole, Inputs all_inputs, Threads pool);

  /// Whether every input is float32, and none is empty.
  bool is_f32() const;
  Epilogue epilogue() const;

  const Op& op;
  Inputs inputs;
  const Expression* expression = nullptr;
  Inputs expression_inputs;
  Threads threads;
};

/// A class of kernel. It has a constructor from a `Site`, and says which sites it is for:
///
///     static bool accepts(const Site&);
///     static constexpr bool kHasEpilogue = true;   // if it has
///     static constexpr bool kStoresBytes = true;   // if that may end in a cast to uint8
struct KernelType {
  template <class K>
  static constexpr KernelType of() {
    return {K::accepts,
            [](const Site& site) -> std::unique_ptr<Kernel> { return std::make_unique<K>(site); },
            requires { K::kHasEpilogue; }, requires { K::kStoresBytes; }};
  }

  bool (*accepts)(const Site&);
  std::unique_ptr<Kernel> (*make)(const Site&);
  bool has_epilogue;
  bool stores_bytes;
};

/// Null if there is none.
const KernelType* find_kernel(const Site& site);

// These are defined in `kernels/`.
extern const KernelType kAttention;
extern const KernelType kBlockMatMul;
extern const KernelType kConcat;
extern const KernelType kConv;
extern const KernelType kConvThenWindow;
extern const KernelType kDynamicQuantize;
extern const KernelType kElementwise;
extern const KernelType kGather;
extern const KernelType kGroupNorm;
extern const KernelType kHost;
extern const KernelType kIntegerProduct;
extern const KernelType kLayerNorm;
extern const KernelType kLinearAttention;
extern const KernelType kLogSoftmax;
extern const KernelType kMatMul;
extern const KernelType kOneDnnConv;
extern const KernelType kPlanePool;
extern const KernelType kQuantize;
extern const KernelType kRecurrent;
extern const KernelType kReduce;
extern const KernelType kResize;
extern const KernelType kSlidingWindow;
extern const KernelType kSoftmax;
extern const KernelType kThreaded;
extern const KernelType kTypedElementwise;
extern const KernelType kTypedMatMul;
extern const KernelType kTrees;
extern const KernelType kTreesInDoubles;

}  // namespace infer::cpu
