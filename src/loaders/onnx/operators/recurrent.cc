#include "ops/recurrent.h"

#include <algorithm>
#include <cctype>

#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/integer_product.h"
#include "ops/matmul.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

using Cell = Recurrent::Cell;
using Kind = GateFunction::Kind;

struct NamedFunction {
  std::string_view name;
  int parameters;
  GateFunction usual;
};

constexpr auto kFunctions = std::to_array<NamedFunction>({
    {"affine", 2, {Kind::Affine, 1, 0}},
    {"elu", 1, {Kind::Elu, 1}},
    {"hardsigmoid", 2, {Kind::HardSigmoid, 0.2, 0.5}},
    {"leakyrelu", 1, {Kind::LeakyRelu, 0.01}},
    {"relu", 0, {Kind::Relu}},
    {"scaledtanh", 2, {Kind::ScaledTanh, 1, 1}},
    {"sigmoid", 0, {Kind::Sigmoid}},
    {"softplus", 0, {Kind::Softplus}},
    {"softsign", 0, {Kind::Softsign}},
    {"tanh", 0, {Kind::Tanh}},
    {"thresholdedrelu", 1, {Kind::ThresholdedRelu, 1}},
});

/// Those of all directions in a row. Each takes as many of the stated parameters as it has.
std::vector<GateFunction> stated_functions(const Importer& in) {
  const Floats alphas = in.find<Floats>("activation_alpha").value_or(Floats{});
  const Floats betas = in.find<Floats>("activation_beta").value_or(Floats{});
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<GateFunction> functions;
  for (std::string name : in.find<Strings>("activations").value_or(Strings{})) {
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    const auto* const known = std::ranges::find(kFunctions, name, &NamedFunction::name);
    if (known == kFunctions.end()) unsupported("there is no activation ", quote(name));
    GateFunction& function = functions.emplace_back(known->usual);
    if (known->parameters > 0 && alpha != alphas.end()) function.alpha = *alpha++;
    if (known->parameters > 1 && beta != betas.end()) function.beta = *beta++;
  }
  return functions;
}

/// One direction of a node.
class Direction {
 public:
  Direction(const Importer& in, Cell cell, int number, int count)
      : in_(in), op_{cell}, number_(number), count_(count) {
    if (const auto stated = stated_functions(in); !stated.empty()) {
      const size_t each = op_.functions.size();
      if (stated.size() < each * count) fail("it needs ", each * count, " activations");
      std::copy_n(&stated[each * number], each, op_.functions.begin());
    }
    op_.is_reversed = number == 1 || in.find<std::string>("direction") == "reverse";
    op_.clip = in.find<float>("clip");
    if (op_.clip && !(*op_.clip > 0)) fail("the gates cannot be clipped at ", *op_.clip);
    op_.resets_product = in.flag("linear_before_reset");
    op_.couples_gates = in.flag("input_forget");
  }

  /// This direction's part of an input that has `rank` axes, the directions being along `axis`.
  Value own(int index, int rank, int axis = 0) const {
    const Value all = in_.input(index);
    require_rank(all, rank);
    if (!ask_equal(all.size(axis), count_)) {
      fail("input ", index, " has shape ", all.shape(), ", but there are ", count_, " directions");
    }
    Dims shape = all.shape();
    shape.erase(shape.begin() + axis);
    return reshape(slice(all, axis, number_, 1), shape);
  }

  /// Takes the input times its weights, and the recurrent weights with a column for each gate.
  Values run(Value projected, Value weights) const {
    const Dim size = weights.size(0);
    const Dim width = size * op_.gate_count();
    const Dim batch = projected.size(1);
    if (!ask_equal({weights.size(1), projected.size(2)}, {width, width})) {
      fail("the weights do not have ", op_.gate_count(), " gates of size ", size.hint());
    }
    const auto zeros = [&](const Dims& shape) {
      return broadcast_to(scalar_like(weights, 0), shape);
    };
    const auto state = [&](int index) {
      return in_.optional_input(index) ? own(index, 3, in_.flag("layout") ? 1 : 0)
                                       : zeros({batch, size});
    };
    const Value biases = in_.optional_input(3) ? own(3, 2) : zeros({2 * width});
    require_shape(biases, {2 * width}, "the biases");
    Value recurrent_bias = slice(biases, 0, width, width);
    const Value lengths =
        in_.optional_input(4)
            ? cast(in_.input(4), DType::I64)
            : broadcast_to(in_.graph().add_dims({projected.size(0)}, {}), {batch});

    Values inputs{{}, lengths, state(5), weights};
    if (op_.cell == Cell::Gru) {
      inputs.back() = slice(weights, 1, 0, 2 * size);
      inputs.push_back(slice(weights, 1, 2 * size, size));
      inputs.push_back(slice(recurrent_bias, 0, 2 * size, size));
      recurrent_bias = concat({slice(recurrent_bias, 0, 0, 2 * size), zeros({size})}, 0);
    } else if (op_.cell == Cell::Lstm) {
      inputs.push_back(state(6));
      if (in_.optional_input(7)) inputs.push_back(own(7, 2));
    }
    inputs[Recurrent::kProjected] = projected + (slice(biases, 0, 0, width) + recurrent_bias);
    return in_.graph().wire(op_, inputs);
  }

 private:
  const Importer& in_;
  Recurrent op_;
  int number_;
  int count_;
};

/// Joins what `run(direction, input)` gives for each direction.
template <class Run>
Values in_all_directions(const Importer& in, Cell cell, const Run& run) {
  const int count =
      in.choice<int>("direction", {{"forward", 1}, {"reverse", 1}, {"bidirectional", 2}});
  const bool is_batch_first = in.flag("layout");
  require_rank(in.input(0), 3);
  const Value x = is_batch_first ? move_axis(in.input(0), 0, 1) : in.input(0);
  std::vector<Values> parts(cell == Cell::Lstm ? 3 : 2);
  for (int number = 0; number < count; ++number) {
    const Values results = run(Direction(in, cell, number, count), x);
    for (size_t slot = 0; slot < parts.size(); ++slot) {
      Dims shape = results[slot].shape();
      shape.insert(shape.end() - 2, 1);
      parts[slot].push_back(reshape(results[slot], shape));
    }
  }
  Values outputs;
  for (const Values& each : parts) {
    const Value joined = concat(each, each[0].rank() - 3);
    outputs.push_back(is_batch_first ? move_axis(joined, -2, 0) : joined);
  }
  return outputs;
}

template <Cell kCell>
Values recurrent(Importer& in) {
  return in_all_directions(in, kCell, [](const Direction& direction, Value x) {
    return direction.run(matmul(x, transpose_matrices(direction.own(1, 3))),
                         transpose_matrices(direction.own(2, 3)));
  });
}

/// The hidden state is not quantized, as ONNX Runtime's is, so it carries less error.
Values dynamic_quantize_lstm(Importer& in) {
  return in_all_directions(in, Cell::Lstm, [&](const Direction& direction, Value x) {
    const auto weights = [&](int levels, int scale) {
      const auto parameter = [&](int index) {
        return direction.own(index, in.input(index).rank() == 2 ? 2 : 1);
      };
      return Quantized{direction.own(levels, 3), parameter(scale), parameter(scale + 1)};
    };
    return direction.run(quantized_matmul(quantize_dynamically(x), weights(1, 8)),
                         dequantize(weights(2, 10)));
  });
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"GRU", 7, recurrent<Cell::Gru>},
      {"LSTM", 7, recurrent<Cell::Lstm>},
      {"RNN", 7, recurrent<Cell::Plain>},
      {"DynamicQuantizeLSTM", 1, dynamic_quantize_lstm, kMicrosoft},
  };
}

}  // namespace infer::onnx
