#include "ops/recurrent.h"

#include <cmath>

#include "core/convert.h"
#include "core/job.h"
#include "ops/checks.h"
#include "ops/functions.h"

namespace infer {
namespace {

using Row = std::span<double>;

double call(Fn fn, double x) { return function_of(fn).on_floats(x, 0, 0); }

Row row_of(const Tensor& x, int64_t number) {
  return x.mutable_values<double>().subspan(number * x.shape().back(), x.shape().back());
}

/// Adds `vector` times `matrix` to the first of `sums`.
void add_product(Row vector, const Tensor& matrix, Row sums) {
  for (int64_t k = 0; k < std::ssize(vector); ++k) {
    const Row weights = row_of(matrix, k);
    for (size_t n = 0; n < weights.size(); ++n) sums[n] += vector[k] * weights[n];
  }
}

/// The reference evaluation of one step, on float64 copies of the inputs.
struct Step {
  double activate(int function, double x) const {
    return op.functions[function](op.clip ? std::clamp(x, -*op.clip, *op.clip) : x);
  }

  void plain(Row gates, Row hidden) const {
    for (size_t i = 0; i < hidden.size(); ++i) hidden[i] = activate(0, gates[i]);
  }

  void gru(Row gates, Row hidden) const {
    const size_t size = hidden.size();
    const Tensor work = Tensor::zeros(DType::F64, {2, std::ssize(hidden)});
    const Row kept = row_of(work, 0);
    const Row product = row_of(work, 1);
    const Row bias = row_of(inputs[Recurrent::kCandidateBias], 0);
    for (size_t i = 0; i < size; ++i) {
      kept[i] = hidden[i] * (op.resets_product ? 1 : activate(0, gates[size + i]));
    }
    add_product(kept, inputs[Recurrent::kCandidateWeights], product);
    for (size_t i = 0; i < size; ++i) {
      const double update = activate(0, gates[i]);
      const double reset = op.resets_product ? activate(0, gates[size + i]) : 1;
      const double candidate = activate(1, gates[2 * size + i] + reset * (product[i] + bias[i]));
      hidden[i] = (1 - update) * candidate + update * hidden[i];
    }
  }

  void lstm(Row gates, Row hidden, Row memory) const {
    const size_t size = hidden.size();
    for (size_t i = 0; i < size; ++i) {
      const auto gate = [&](size_t number) {
        const size_t at = number * size + i;
        const bool peeps = inputs.size() > Recurrent::kPeepholes;
        return activate(
            0, gates[at] + (peeps ? row_of(inputs[Recurrent::kPeepholes], 0)[at] * memory[i] : 0));
      };
      const double input = gate(0);
      const double forget = op.couples_gates ? 1 - input : gate(2);
      memory[i] = forget * memory[i] + input * activate(1, gates[3 * size + i]);
      hidden[i] = gate(1) * op.functions[2](memory[i]);
    }
  }

  const Recurrent& op;
  std::vector<Tensor> inputs;
};

}  // namespace

double GateFunction::operator()(double x) const {
  switch (kind) {
    case Kind::Sigmoid: return call(Fn::Sigmoid, x);
    case Kind::Tanh: return std::tanh(x);
    case Kind::Relu: return x < 0 ? 0 : x;
    case Kind::Affine: return alpha * x + beta;
    case Kind::LeakyRelu: return x < 0 ? alpha * x : x;
    case Kind::ThresholdedRelu: return x < alpha ? 0 : x;
    case Kind::ScaledTanh: return alpha * std::tanh(beta * x);
    case Kind::HardSigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case Kind::Elu: return x < 0 ? alpha * std::expm1(x) : x;
    case Kind::Softsign: return x / (1 + std::abs(x));
    default: return call(Fn::Softplus, x);
  }
}

std::string_view Recurrent::name() const {
  return cell == Cell::Lstm ? "LSTM" : cell == Cell::Gru ? "GRU" : "RNN";
}

Facts Recurrent::infer(Inputs inputs) const {
  const Value projected = inputs[kProjected];
  require_float(projected);
  const Dim batch = projected.size(1);
  const Dim size = floor_div(projected.size(2), gate_count());
  const auto expect = [&](Operand operand, std::string_view what, const Dims& shape) {
    if (operand >= inputs.size()) return;
    require_shape(inputs[operand], shape, what);
    if (operand != kLengths) require_same_dtype(Values{projected, inputs[operand]});
  };
  expect(kLengths, "the lengths", {batch});
  expect(kHidden, "the hidden state", {batch, size});
  expect(kWeights, "the recurrent weights", {size, size * (cell == Cell::Gru ? 2 : gate_count())});
  const Fact state{projected.dtype(), {batch, size}};
  Facts outputs{{projected.dtype(), {projected.size(0), batch, size}}, state};
  if (cell == Cell::Gru) {
    expect(kCandidateWeights, "the last gate's weights", {size, size});
    expect(kCandidateBias, "the last gate's bias", {size});
  } else if (cell == Cell::Lstm) {
    expect(kMemory, "the cell state", {batch, size});
    expect(kPeepholes, "the peepholes", {3 * size});
    outputs.push_back(state);
  }
  return outputs;
}

void Recurrent::evaluate(const Evaluation& call) const {
  const auto lengths = call.inputs[kLengths].values<int64_t>();
  check_lengths(lengths, call.inputs[kProjected].shape()[0]);
  Step step{*this};
  for (const Tensor& input : call.inputs) step.inputs.push_back(input.cast(DType::F64).clone());
  const Tensor sequence = Tensor::zeros(DType::F64, call.outputs[0].shape());
  for (int64_t item = 0; item < std::ssize(lengths); ++item) {
    const Row hidden = row_of(step.inputs[kHidden], item);
    for (int64_t time = 0; time < lengths[item]; ++time) {
      poll_cancellation();
      const int64_t row = position(time, lengths[item]) * std::ssize(lengths) + item;
      const Row gates = row_of(step.inputs[kProjected], row);
      add_product(hidden, step.inputs[kWeights], gates);
      switch (cell) {
        case Cell::Plain: step.plain(gates, hidden); break;
        case Cell::Gru: step.gru(gates, hidden); break;
        case Cell::Lstm: step.lstm(gates, hidden, row_of(step.inputs[kMemory], item)); break;
      }
      std::ranges::copy(hidden, row_of(sequence, row).begin());
    }
  }
  convert(sequence, call.outputs[0]);
  convert(step.inputs[kHidden], call.outputs[1]);
  if (cell == Cell::Lstm) convert(step.inputs[kMemory], call.outputs[2]);
}

Dim Recurrent::flops(Inputs inputs, const Facts& outputs) const {
  return 2 * product(outputs[0].shape) * inputs[kHidden].size(1) * gate_count();
}

void Recurrent::check_lengths(std::span<const int64_t> lengths, int64_t steps) {
  for (const int64_t length : lengths) {
    if (length < 0 || length > steps) fail("a sequence of ", steps, " cannot have length ", length);
  }
}

std::vector<GateFunction> Recurrent::usual_functions(Cell cell) {
  using enum GateFunction::Kind;
  if (cell == Cell::Plain) return {{Tanh}};
  if (cell == Cell::Gru) return {{Sigmoid}, {Tanh}};
  return {{Sigmoid}, {Tanh}, {Tanh}};
}

}  // namespace infer
