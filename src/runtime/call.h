#pragma once

#include <string_view>
#include <unordered_map>

#include "core/source.h"

namespace infer {

/// One call's inputs, checked against what the model declares and put in its order.
struct Call {
  std::vector<Tensor> inputs;  ///< Contiguous.
  /// What a plan must match exactly: the rank of each input, -1 where it is left to its default,
  /// and then the numbers of the outputs that are wanted.
  Shape signature;
  /// The sizes of the axes that the model leaves open, which are the values of the first symbols.
  Shape sizes;

  bool has_input(size_t index) const { return signature[index] >= 0; }
  std::span<const int64_t> wanted() const { return std::span(signature).subspan(inputs.size()); }
};

/// Whether the size of this axis becomes a symbol.
bool is_open_axis(const Port& port, int axis);

/// Turns named tensors into calls of one source.
class CallChecker {
 public:
  explicit CallChecker(const Source& source);

  /// Reuses the memory of `call`. No `outputs` means all of them.
  void fill(const NamedTensors& inputs, std::span<const std::string> outputs, Call& call) const;

 private:
  using Numbers = std::unordered_map<std::string_view, int>;

  const Source& source_;
  Numbers input_numbers_;
  Numbers output_numbers_;
};

}  // namespace infer
