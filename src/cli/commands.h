#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "expect.h"
#include "infer/check.h"
#include "infer/device.h"
#include "infer/error.h"
#include "infer/report.h"
#include "inputs.h"
#include "options.h"
#include "progress.h"
#include "summary.h"

// Each command does its work and returns what it found, to be printed as text or as JSON.
namespace infer::cli {

struct RunResult {
  Inputs inputs;
  NamedTensors outputs;
  std::vector<Summary> summaries;
  std::vector<Comparison> comparisons;
};

/// Of one file in a folder.
struct FileResult {
  std::string file;
  std::optional<RunResult> run;
  std::string error;  ///< If there was no run.
};

/// The timed runs on one set of inputs.
struct Timing {
  Inputs inputs;
  std::int64_t runs = 0;
  double min_ms = 0;
  double median_ms = 0;
  double p90_ms = 0;
  std::optional<PlanReport> profile;
};

struct BenchResult {
  std::string device;
  double load_ms = 0;
  double first_run_ms = 0;
  std::int64_t baseline_rss_bytes = 0;
  std::int64_t peak_rss_bytes = 0;
  std::vector<Timing> data_sets;
  /// For a loop with state: such as "tokens" or "chunks", and how many of them a second.
  std::vector<std::pair<std::string, double>> rates;
};

struct InspectResult {
  ModelReport model;
  Inputs inputs;
  std::optional<PlanReport> plan;
  bool why = false;
};

struct CompareResult {
  Inputs inputs;
  CompareReport report;
};

struct DevicesResult {
  std::vector<BackendInfo> backends;
};

struct CheckResult {
  std::vector<std::string> problems;
};

/// Runs a model on one set of inputs after another.
class Runner {
 public:
  Runner(const Model& model, const Options& options);

  /// `expect` may be empty.
  RunResult run(const InputOptions& inputs, const std::filesystem::path& expect);

 private:
  const Model& model_;
  const Options& options_;
  Context context_;
  Ranking ranking_;
};

RunResult run_command(const Options& options, const Model& model);
BenchResult bench_command(const Options& options);
InspectResult inspect_command(const Options& options);
CompareResult compare_command(const Options& options);

/// The file's model, cut at the inner tensors that --input and --output name.
Model load_model(const Options& options);

inline ExitStatus status_of(const std::vector<Comparison>& comparisons) {
  return std::ranges::all_of(comparisons, &Comparison::matches) ? ExitStatus::Success
                                                                : ExitStatus::OutputsDiffer;
}

inline Context make_context(const Model& model, const Options& options) {
  Context context(model);
  if (options.seed) context.set_seed(*options.seed);
  return context;
}

/// Runs `work`. If the model rejects inputs that were made up, the error says that they were.
template <class Work>
auto owning_up_to(const Inputs& inputs, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Invalid) throw;
    std::string message = error.what();
    for (const std::string& note : notes_on(inputs)) message += "\nnote: " + note;
    throw Error(message);
  }
}

}  // namespace infer::cli
