#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "infer/model.h"
#include "infer/tensor.h"

namespace infer {

/// A float is close to the one expected if they differ by at most absolute + relative * |expected|.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-5;
};

/// How one tensor compares with the one expected.
struct Comparison {
  std::string name;
  std::string difference;  ///< In words. Empty if they match.
  double max_error = 0;    ///< The largest absolute difference between floats.

  bool matches() const { return difference.empty(); }
};

/// Floats may differ within the tolerance, and a NaN matches a NaN. Everything else must be equal,
/// though the expected tensor may have the wider type that NumPy's files hold.
Comparison compare(const std::string& name, const Tensor& got, const Tensor& expected,
                   Tolerance tolerance = {});

/// Such as "float32 1x10", or "sequence of 3".
std::string type_of(const Tensor& tensor);

struct CompareOptions {
  /// For each tensor, the absolute part grows by the relative part times its mean magnitude.
  Tolerance tolerance = {};
  /// For each of the runs.
  std::optional<std::chrono::duration<double>> timeout = {};
};

/// Where a model first departs from the reference, and why.
struct Divergence {
  Comparison tensor;  ///< The first of the file's tensors that differs.
  std::string node;   ///< The node that computes it.
  /// The rewrite after which it differs, as `PlanReport::patches` spells it. It is empty if the
  /// rewritten graph is right, so that a kernel or its rounding is the cause.
  std::string patch;
  std::string kernel;  ///< If no rewrite is to blame, the kernel that writes the tensor.
};

struct CompareReport {
  std::vector<Comparison> outputs;
  std::optional<Divergence> divergence;  ///< Only if an output differs.
};

/// Runs the model, and also its graph as written on the reference evaluator, which is far slower.
/// Until it returns, other threads cannot build plans of the model.
CompareReport compare(const Model& model, const NamedTensors& inputs,
                      const CompareOptions& options = {});

}  // namespace infer
