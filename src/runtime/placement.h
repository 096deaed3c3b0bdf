#pragma once

#include "backends/device.h"
#include "runtime/state_wiring.h"

namespace infer {

/// A model's device, and the CPU that runs what it declines. They are one if the device's memory is
/// the host's.
struct Backends {
  const Backend& device;
  const Backend& host;
};

/// Brings its input to the other back end.
struct Transfer {
  static constexpr std::string_view kName = "Transfer";
  auto fields() const { return std::tie(is_to_host); }
  std::string_view name() const { return is_to_host ? "ToHost" : "ToDevice"; }
  static Facts infer(Inputs inputs) { return {{inputs[0].dtype(), inputs[0].shape()}}; }
  static void evaluate(const Evaluation& call) { call.outputs[0].assign(call.inputs[0]); }

  std::unique_ptr<Kernel> kernel(const Backend& device, DType dtype) const;

  bool is_to_host;
};

/// Which back end runs each node. What the device declines runs on the host, and all other tensor
/// arithmetic on the device. Views and arithmetic on a few integers go to whichever side leaves the
/// fewest transfers.
class Placement {
 public:
  /// Adds a `Transfer` wherever a value changes sides. Constants and the caller's inputs need none,
  /// since each side gets its own.
  Placement(Graph& graph, std::span<const StateWiring> states, Backends both);

  const Backend& of(const Node& node) const {
    return is_on_host_.empty() || !is_on_host_[node.id] ? backends.device : backends.host;
  }

  const Backends backends;

 private:
  void add_transfers(Graph& graph, Value value, std::span<const StateWiring> states);

  std::vector<bool> is_on_host_;  // By node.
};

}  // namespace infer
