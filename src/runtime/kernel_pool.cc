#include "runtime/kernel_pool.h"

#include <algorithm>

#include "runtime/host_kernel.h"

namespace infer {

std::shared_ptr<const Kernel> KernelPool::for_node(const Node& node, const Backend& device) {
  return device.accepts(node.op, node.inputs) ? compile(node.op, node.inputs, device)
                                              : make_host_kernel(device, node);
}

std::shared_ptr<const Kernel> KernelPool::compile(const Op& op, Inputs inputs,
                                                  const Backend& device) {
  const auto is_known = [](Value input) { return input.constant() || input.fact().elements; };
  if (std::ranges::any_of(inputs, is_known)) return device.compile(op, inputs);
  Dims key{device.is_host()};
  flatten_fields(op, key);
  for (const Value& input : inputs) {
    flatten_fields(std::tie(input.fact().dtype, input.shape()), key);
  }
  std::shared_ptr<const Kernel>& kernel = kernels_[key];
  if (!kernel) kernel = device.compile(op, inputs);
  return kernel;
}

}  // namespace infer
