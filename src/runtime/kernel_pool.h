#pragma once

#include "runtime/blueprint.h"

namespace infer {

/// The kernels of one plan. Nodes that differ only in the values of their inputs share a kernel,
/// and so can share a launch.
class KernelPool {
 public:
  explicit KernelPool(const Backend& device) : device_(device) {}

  /// The device's, or else the host's.
  std::shared_ptr<const Kernel> for_node(const Node& node);
  /// For an operator that the device accepts.
  std::shared_ptr<const Kernel> compile(const Op& op, Inputs inputs);

 private:
  const Backend& device_;
  std::unordered_map<Dims, std::shared_ptr<const Kernel>, DimsHash> kernels_;
};

}  // namespace infer
