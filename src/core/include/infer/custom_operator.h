#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer {

using CustomAttribute =
    std::variant<std::int64_t, float, std::string, Tensor, std::vector<std::int64_t>,
                 std::vector<float>, std::vector<std::string>>;
using CustomAttributes = std::map<std::string, CustomAttribute>;

/// An operator that the user computes.
struct CustomOperator {
  /// The inputs are contiguous, and their memory is valid only until it returns. One that the node
  /// leaves out is `Tensor::none()`. Several contexts may call it at once.
  using Function = std::function<std::vector<Tensor>(std::span<const Tensor> inputs,
                                                     const CustomAttributes& attributes)>;

  std::string domain;
  std::string name;
  Function compute;

  /// The types and shapes of the first inputs, which each node is checked against. They give the
  /// names of their dimensions a size.
  std::vector<Port> inputs = {};
  /// The types and shapes of the first outputs, which each result is checked against. What they
  /// leave open is learnt from the results, and then a call may run `compute` more than once.
  std::vector<Port> outputs = {};
};

}  // namespace infer
