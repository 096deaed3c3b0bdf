#pragma once

#include "backends/gpu/binder.h"

namespace infer::gpu {

/// A node that wants a kernel, with any epilogue set apart. No input is empty.
struct Site {
  /// Whether kernels can do arithmetic on the inputs.
  bool is_computable() const;

  const Op& op;
  Inputs inputs;
  const Traits& traits;
};

/// How a kernel keeps an input that is a constant.
struct Holding {
  int input;
  Permutation order;  ///< Of its axes in memory.
  bool stays_narrow;  ///< Whether float32 that is stored in 16 bits is left so.
};

/// A family of generated kernels. All read any layout, and write any.
struct KernelType {
  std::string_view name;
  bool (*accepts)(const Site&);
  void (*bind)(Binder&);
  bool has_epilogue = true;
  std::optional<Holding> (*holding)(const Site&) = nullptr;
  /// Whether the result may take the place of the first input.
  bool works_in_place = false;
};

/// Null if there is no kernel for the operator.
const KernelType* find_kernel(const Op& op, Inputs inputs, const Traits& traits);

std::unique_ptr<Kernel> make_kernel(const Op& op, Inputs inputs, const Backend& device, Gpu& gpu,
                                    bool allows_tf32);

// These are defined in `kernels/`.
extern const KernelType kArgExtreme;
extern const KernelType kAttention;
extern const KernelType kBlockMatMul;
extern const KernelType kConcat;
extern const KernelType kConv;
extern const KernelType kCopy;
extern const KernelType kCumulate;
extern const KernelType kElementwise;
extern const KernelType kFlatIndex;
extern const KernelType kGather;
extern const KernelType kGatherElements;
extern const KernelType kIota;
extern const KernelType kLayerNorm;
extern const KernelType kMatMul;
extern const KernelType kPad;
extern const KernelType kPool;
extern const KernelType kReduce;
extern const KernelType kResize;
extern const KernelType kScatter;
extern const KernelType kSoftmax;

}  // namespace infer::gpu
