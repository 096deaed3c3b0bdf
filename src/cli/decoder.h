#pragma once

#include <vector>

#include "infer/context.h"

namespace infer::cli {

/// Feeds tokens to a language model whose cache is its context's state.
class Decoder {
 public:
  /// `others` gives the inputs that do not follow from the tokens, such as an encoder's output.
  Decoder(const Model& model, Context& context, NamedTensors others, RunOptions options);

  /// Whether the input of this name follows from the tokens.
  static bool feeds(std::string_view input);

  /// Returns the likeliest token to come after these.
  std::int64_t feed(std::span<const std::int64_t> tokens);
  const NamedTensors& outputs() const { return outputs_; }

 private:
  Context& context_;
  std::vector<Port> fed_;
  NamedTensors inputs_;
  RunOptions options_;
  NamedTensors outputs_;
};

}  // namespace infer::cli
