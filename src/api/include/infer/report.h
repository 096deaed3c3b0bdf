#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "infer/model.h"
#include "infer/tensor.h"

namespace infer {

/// One piece of work that a plan does on every call.
struct StepReport {
  std::string name;    ///< The file's node that the step descends from.
  std::string op;      ///< Such as "Conv". A copy that reorders axes is "Transpose".
  std::string kernel;  ///< How the device does it; "reference" is the slow, general evaluator.
  std::string result;  ///< Its first output, as "float32 1x56x56x64".
  std::int64_t flops = 0;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
  double milliseconds = 0;  ///< The median over the timed runs. Only `profile` fills it.
};

/// The plan that a model uses for some inputs.
struct PlanReport {
  std::vector<StepReport> steps;
  std::int64_t flops = 0;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
  std::int64_t peak_activation_bytes = 0;  ///< The arena, and the outputs.
  std::vector<std::string> guards;         ///< What other inputs must meet to reuse the plan.
  std::vector<std::string> patches;        ///< The rewrites that were applied, in order.
  std::vector<std::string> declined;       ///< Why each fusion that nearly matched did not.
  std::string dot;                         ///< The graph, for Graphviz.
};

/// Describes the plan for these inputs. The model is run once, as sizes may depend on data.
PlanReport inspect(const Model& model, const NamedTensors& inputs);

/// As `inspect`, and times each step by running the model for about `seconds`.
PlanReport profile(const Model& model, const NamedTensors& inputs, double seconds);

}  // namespace infer
