#pragma once

#include <numeric>

#include "core/graph.h"
#include "infer/signature.h"
#include "infer/state_link.h"

namespace infer {

struct NamedValue {
  std::string name;
  Value value;
};

using NamedValues = std::vector<NamedValue>;

/// Something that can be built into a graph once its inputs have facts, such as an ONNX model.
/// Building twice with the same answers to the same questions must give the same graph.
class Source {
 public:
  virtual ~Source() = default;

  virtual const std::vector<Port>& inputs() const = 0;
  virtual const std::vector<Port>& outputs() const = 0;
  virtual const Metadata& metadata() const = 0;
  /// What it calls its nodes, in the order in which it lists them.
  virtual std::vector<std::string_view> node_names() const { return {}; }
  /// For each link, the open axis along which more is joined to its input on the way to its output,
  /// in any branch, if that can be seen without a build.
  virtual std::vector<std::optional<int>> growing_axes(std::span<const StateLink> links) const {
    return std::vector<std::optional<int>>(links.size());
  }

  /// Wires the outputs whose numbers are in `wanted`. A null input takes its default.
  virtual Values build(Graph& graph, Inputs inputs, std::span<const int> wanted) const = 0;
  /// Wires all the outputs, and appends what it calls the values that it computes, in their order.
  virtual Values build_named(Graph& graph, Inputs inputs, NamedValues& /*names*/) const {
    return build(graph, inputs, all_outputs());
  }

 protected:
  std::vector<int> all_outputs() const {
    std::vector<int> numbers(outputs().size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }
};

}  // namespace infer
