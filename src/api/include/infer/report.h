#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "infer/model.h"
#include "infer/tensor.h"

namespace infer {

/// A value that passes between steps, or enters or leaves the model. Weights are not listed.
struct TensorReport {
  std::vector<std::string> names;  ///< What the file calls it. A plan keeps only those of ports.
  std::string type;                ///< Such as "float32 1x56x56x64".
  std::int64_t bytes = 0;
  bool is_output = false;
};

/// One piece of work that is done on every call.
struct StepReport {
  std::string name;    ///< The file's node that the step descends from.
  std::string op;      ///< Such as "Conv". A copy that reorders axes is "Transpose".
  std::string kernel;  ///< How the device does it; "reference" is the slow, general evaluator.
  std::string result;  ///< Its first output, as "float32 1x56x56x64".
  std::int64_t flops = 0;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
  double milliseconds = 0;       ///< The median over the timed runs. Only `profile` fills it.
  std::int64_t live_bytes = 0;   ///< Of the results that exist while it runs, its own among them.
  std::vector<int> inputs = {};  ///< Positions in `GraphReport::tensors`.
  std::vector<int> outputs = {};
  bool is_on_host = false;  ///< Whether the CPU runs it, in a plan for another device.
};

/// Steps in the order in which they run, and their totals.
struct GraphReport {
  std::vector<StepReport> steps;
  std::vector<TensorReport> tensors;
  std::map<std::string, std::int64_t> operator_counts;
  std::int64_t flops = 0;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
  std::int64_t peak_activation_bytes = 0;
};

/// How well a plan's arena is used. These count kernels' scratch memory, but not outputs.
struct ArenaReport {
  std::int64_t bytes = 0;
  std::int64_t peak_live_bytes = 0;
  std::int64_t peak_in_file_order = 0;  ///< If the same steps ran in the order of the file's nodes.
};

/// The plan that a model uses for some inputs. Its peak is the arena and the outputs.
struct PlanReport : GraphReport {
  std::string model;   ///< The name that the file gives its graph.
  std::string device;  ///< As `Model::device` says it.
  /// The graph before any rewrite, in the file's order and with no kernels. Each step writes a
  /// result of its own, except that reshaping and broadcasting are free.
  GraphReport original;
  std::vector<std::string> guards;    ///< What other inputs must meet to reuse the plan.
  std::vector<std::string> patches;   ///< The rewrites that were applied, in order.
  std::vector<std::string> declined;  ///< Why each fusion that nearly matched did not.
  ArenaReport arena = {};
  std::string dot = {};  ///< What `to_dot` gives for it.
};

/// Describes the plan for these inputs. The model is run once, as sizes may depend on data.
PlanReport inspect(const Model& model, const NamedTensors& inputs);

/// As `inspect`, and times each step by running the model for about `seconds`.
PlanReport profile(const Model& model, const NamedTensors& inputs, double seconds);

/// The steps that read one of `from`, however indirectly, and lead to one of `to`. These are the
/// file's names of tensors, and an empty list sets no bound. A fused step goes with the node that
/// it is named after.
PlanReport part_between(const PlanReport& whole, const std::vector<std::string>& from,
                        const std::vector<std::string>& to);

/// The steps as a Graphviz graph.
std::string to_dot(const GraphReport& graph);

/// One self-contained web page: both graphs, each step's time, and memory over the schedule.
std::string to_html(const PlanReport& plan);

}  // namespace infer
