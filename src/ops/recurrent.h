#pragma once

#include "core/graph.h"

namespace infer {

/// What a recurrent cell applies to a gate. The names and parameters are ONNX's.
struct GateFunction {
  enum class Kind : std::uint8_t {
    Sigmoid,
    Tanh,
    Relu,
    Affine,
    LeakyRelu,
    ThresholdedRelu,
    ScaledTanh,
    HardSigmoid,
    Elu,
    Softsign,
    Softplus,
  };

  auto fields() const { return std::tie(kind, alpha, beta); }
  double operator()(double x) const;

  Kind kind;
  double alpha = 0;
  double beta = 0;
};

/// The part of an RNN, GRU or LSTM that must be done a step at a time, in one direction. What the
/// input and the biases add to the gates is computed beforehand, for all steps at once.
///
///     projected   steps x batch x gates * size   in ONNX's order: z, r, h or i, o, f, c
///     lengths     batch                          int64; later steps are skipped, and yield zeros
///     hidden      batch x size
///     weights     size x gates * size            for a GRU, without the last gate
///
/// A GRU goes on with its last gate's weights, size x size, and a bias that the reset gate scales.
/// An LSTM goes on with its memory, batch x size, and optionally its peepholes, 3 * size.
///
/// The outputs are each step's hidden state, the last of them, and an LSTM's last memory.
struct Recurrent {
  enum class Cell : std::uint8_t { Plain, Gru, Lstm };
  enum Operand : std::uint8_t {
    kProjected,
    kLengths,
    kHidden,
    kWeights,
    kCandidateWeights,
    kCandidateBias,
    kMemory = kCandidateWeights,
    kPeepholes,
  };

  static constexpr std::string_view kName = "Recurrent";
  auto fields() const {
    return std::tie(cell, functions, is_reversed, clip, resets_product, couples_gates);
  }
  std::string_view name() const;
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call) const;
  Dim flops(Inputs inputs, const Facts& outputs) const;

  int gate_count() const { return cell == Cell::Lstm ? 4 : cell == Cell::Gru ? 3 : 1; }
  /// The position in a sequence of this length that a step reads and writes.
  int64_t position(int64_t step, int64_t length) const {
    return is_reversed ? length - 1 - step : step;
  }
  static void check_lengths(std::span<const int64_t> lengths, int64_t steps);
  static std::vector<GateFunction> usual_functions(Cell cell);

  Cell cell;
  std::vector<GateFunction> functions = usual_functions(cell);
  bool is_reversed = false;
  std::optional<double> clip = {};  ///< Bounds each gate before its function.
  bool resets_product = false;      ///< Whether a GRU resets after its last gate's weights.
  bool couples_gates = false;       ///< Whether an LSTM forgets as much as it takes in.
};

}  // namespace infer
