#pragma once

#include "runtime/blueprint.h"

namespace infer {

/// The kernels of one plan. Nodes that differ only in the values of their inputs share a kernel,
/// and so can share a launch.
class KernelPool {
 public:
  /// The device's, or else the reference evaluator.
  std::shared_ptr<const Kernel> for_node(const Node& node, const Backend& device);
  /// For an operator that the device accepts.
  std::shared_ptr<const Kernel> compile(const Op& op, Inputs inputs, const Backend& device);

 private:
  std::unordered_map<Dims, std::shared_ptr<const Kernel>, DimsHash> kernels_;
};

}  // namespace infer
