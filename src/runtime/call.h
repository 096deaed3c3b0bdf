#pragma once

#include <string_view>
#include <unordered_map>

#include "core/source.h"

namespace infer {

/// One result of a call.
struct Wanted {
  int output;
  bool is_last_position = false;  ///< Whether only the end of its last axis but one is needed.
  /// If it becomes the next state: the input that it is tied to, and the axis along which it grows.
  std::optional<int> state_input = {};
  std::optional<int> state_axis = {};
  /// The symbol of its capacity. States that have the same capacity share one, and grow together.
  int capacity_symbol = -1;
};

/// Added to a state's capacity to make its symbol, which must exceed 1.
constexpr int64_t kCapacityBias = 2;

/// One call's inputs, checked against what the model declares and put in its order.
struct Call {
  bool has_input(size_t index) const { return signature[index] >= 0; }
  void set_input(size_t index, const Tensor& tensor);
  /// The caller's results must come before those of the state.
  void want(const Wanted& result);

  std::shared_ptr<const Source> source;  ///< The model, or the body of a loop.
  /// Contiguous. One whose data is null stands for its type and shape alone.
  std::vector<Tensor> inputs;
  std::vector<Wanted> wanted;
  /// What a plan must match exactly: the rank and type of each input, -1 where it is left to its
  /// default, and then what is wanted.
  Shape signature;
  /// The values of the first symbols: the sizes of the axes that the model leaves open, and then
  /// the capacities of the states that grow.
  Shape sizes;
};

/// Which outputs a caller asks for, by name.
struct Selection {
  std::span<const std::string> outputs = {};  ///< If empty, all that are not state.
  std::span<const std::string> last_position = {};
  std::span<const std::string> on_device = {};
};

/// The number of the port with this name. `kind` is "input" or "output", for the error.
int port_number(std::string_view kind, std::string_view name, const std::vector<Port>& ports);

/// Throws unless the tensor has the type and the shape that the port declares.
void check_input(const Port& port, const Tensor& tensor);

/// Makes `call` a call of all the outputs of its source, whose inputs may be of any type and shape.
void fill_unchecked(std::span<const Tensor> inputs, Call& call);

/// Whether the size of this axis becomes a symbol.
bool is_open_axis(const Port& port, int axis);

/// Turns named tensors into calls of one source.
class CallChecker {
 public:
  explicit CallChecker(const Source& source);

  /// Reuses the memory of `call`.
  void fill(const NamedTensors& inputs, const Selection& selection, Call& call) const;
  // The two halves of that, between which a state adds its own inputs.
  void take(const NamedTensors& inputs, Call& call) const;
  /// `is_state`, if not empty, has a flag for each output.
  void complete(const Selection& selection, const std::vector<bool>& is_state, Call& call) const;

  /// Inputs with no data. Those whose shapes the model fixes need not be named, and are left out
  /// if `is_state` flags them.
  NamedTensors placeholders(const std::map<std::string, Shape>& shapes,
                            const std::vector<bool>& is_state = {}) const;

 private:
  void select(const Selection& selection, const std::vector<bool>& is_state, Call& call) const;

  using Numbers = std::unordered_map<std::string_view, int>;

  const Source& source_;
  Numbers input_numbers_;
  Numbers output_numbers_;
};

}  // namespace infer
