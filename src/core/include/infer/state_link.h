#pragma once

#include <optional>
#include <string>

namespace infer {

/// An output of a model that is its input on the next run.
struct StateLink {
  bool operator==(const StateLink&) const = default;

  std::string output;
  std::string input;
  /// The axis along which it grows, if any. Left out, it is found from the model's graph.
  std::optional<int> axis = {};
};

}  // namespace infer
