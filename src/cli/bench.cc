#include <algorithm>
#include <chrono>
#include <fstream>

#include "commands.h"
#include "infer/tensor_file.h"

namespace infer::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kFewestRounds = 3;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// One of this process's memory figures, such as "VmRSS:", in bytes.
std::int64_t memory_figure(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stoll(line.substr(field.size())) * 1024;
  }
  throw Error("cannot measure memory: /proc/self/status has no " + field);
}

Timing summarize_times(const Inputs& inputs, std::vector<float>& times) {
  std::ranges::sort(times);
  const std::size_t runs = times.size();
  return {
      .inputs = inputs,
      .runs = std::ssize(times),
      .min_ms = times.front(),
      .median_ms = (times[(runs - 1) / 2] + times[runs / 2]) / 2,
      .p90_ms = times[runs * 9 / 10],
  };
}

}  // namespace

BenchResult bench_command(const Options& options) {
  BenchResult result{.baseline_rss_bytes = memory_figure("VmRSS:")};
  const auto load_start = Clock::now();
  const Model model = Model::load(options.model, options.model_options);
  Context context = make_context(model, options);
  result.load_ms = milliseconds_since(load_start);
  result.device = model.device();

  const std::vector<Inputs> sets = gather_inputs(options.inputs, model.inputs());
  NamedTensors outputs;
  const auto timed_run = [&](const Inputs& inputs) {
    const auto start = Clock::now();
    outputs = {};  // A caller is done with one answer before asking for the next.
    outputs =
        owning_up_to(inputs, [&] { return context.run(inputs.tensors, options.run_options); });
    return milliseconds_since(start);
  };
  result.first_run_ms = timed_run(sets.front());
  std::for_each(sets.begin() + 1, sets.end(), timed_run);

  // Floats, since the times of a quick model are many, and count toward the peak memory.
  std::vector<std::vector<float>> times(sets.size());
  const auto start = Clock::now();
  while (times.front().size() < kFewestRounds ||
         milliseconds_since(start) < options.duration * 1e3) {
    for (std::size_t i = 0; i < sets.size(); ++i) {
      times[i].push_back(static_cast<float>(timed_run(sets[i])));
    }
  }
  result.peak_rss_bytes = memory_figure("VmHWM:");

  if (!options.save_outputs.empty()) write_tensors(options.save_outputs, outputs);
  const double seconds_each = options.duration / static_cast<double>(sets.size());
  for (std::size_t i = 0; i < sets.size(); ++i) {
    Timing& timing = result.data_sets.emplace_back(summarize_times(sets[i], times[i]));
    if (options.profile) timing.profile = profile(model, sets[i].tensors, seconds_each);
  }
  return result;
}

}  // namespace infer::cli
