#pragma once

#include <string_view>
#include <unordered_map>

#include "core/source.h"

namespace infer {

/// One call's inputs, checked against what the model declares and put in its order.
struct Call {
  std::shared_ptr<const Source> source;  ///< The model, or the body of a loop.
  /// Contiguous. One whose data is null stands for its type and shape alone.
  std::vector<Tensor> inputs;
  /// What a plan must match exactly: the rank and type of each input, -1 where it is left to its
  /// default, and then the numbers of the outputs that are wanted.
  Shape signature;
  /// The sizes of the axes that the model leaves open, which are the values of the first symbols.
  Shape sizes;

  bool has_input(size_t index) const { return signature[index] >= 0; }
  std::span<const int64_t> wanted() const { return std::span(signature).subspan(inputs.size()); }
};

/// Makes `call` a call of all the outputs of its source, whose inputs may be of any type and shape.
void fill_unchecked(std::span<const Tensor> inputs, Call& call);

/// Whether the size of this axis becomes a symbol.
bool is_open_axis(const Port& port, int axis);

/// Turns named tensors into calls of one source.
class CallChecker {
 public:
  explicit CallChecker(const Source& source);

  /// Reuses the memory of `call`. No `outputs` means all of them.
  void fill(const NamedTensors& inputs, std::span<const std::string> outputs, Call& call) const;
  /// Inputs with no data. Those whose shapes the model fixes need not be named.
  NamedTensors placeholders(const std::map<std::string, Shape>& shapes) const;

 private:
  using Numbers = std::unordered_map<std::string_view, int>;

  const Source& source_;
  Numbers input_numbers_;
  Numbers output_numbers_;
};

}  // namespace infer
