#include <algorithm>
#include <chrono>
#include <fstream>

#include "commands.h"
#include "decoder.h"
#include "files/output_files.h"
#include "generate.h"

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

/// Makes the context keep the state that is asked for, and leaves that out of the inputs. It starts
/// from what files gave for the first set, unless a decoder is to fill it.
void keep_state(const Model& model, const Options& options, Context& context,
                std::span<Inputs> sets) {
  options.ties.empty() ? context.keep_state() : context.keep_state(options.ties);
  const std::vector<StateLink> links = context.state_links();
  const auto is_fed = [&](const std::string& name) {
    return std::ranges::count(links, name, &StateLink::input) > 0 ||
           (options.generate > 0 && Decoder::feeds(name));
  };
  for (Inputs& inputs : sets) {
    NamedTensors others;
    for (const auto& [name, tensor] : inputs.tensors) {
      if (!is_fed(name)) {
        others.set(name, tensor);
      } else if (options.generate == 0 && &inputs == sets.data() &&
                 std::ranges::count(inputs.generated, name) == 0) {
        context.set_state({{name, tensor}});
      }
    }
    inputs.tensors = std::move(others);
    std::erase_if(inputs.generated, is_fed);
    forget_unused_dims(inputs, model.inputs());
  }
}

/// Returns the outputs of the last run.
NamedTensors time_runs(const Options& options, Context& context, std::span<const Inputs> sets,
                       BenchResult& result) {
  NamedTensors outputs;
  const auto timed_run = [&](const Inputs& inputs) {
    const auto start = Clock::now();
    outputs = {};  // A caller is done with one answer before asking for the next.
    outputs =
        owning_up_to(inputs, [&] { return context.run(inputs.tensors, options.run_options); });
    return milliseconds_since(start);
  };
  std::optional<Progress> progress(std::in_place, "warming up");
  result.first_run_ms = timed_run(sets.front());
  std::for_each(sets.begin() + 1, sets.end(), timed_run);
  progress.emplace("timing", Progress::Seconds(options.duration));

  // Floats, since the times of a quick model are many, and count toward the peak memory.
  std::vector<std::vector<float>> times(sets.size());
  const auto start = Clock::now();
  while (times.front().size() < kFewestRounds ||
         milliseconds_since(start) < options.duration * 1e3) {
    for (std::size_t i = 0; i < sets.size(); ++i) {
      times[i].push_back(static_cast<float>(timed_run(sets[i])));
    }
  }
  if (!context.state_links().empty()) {
    const auto runs = static_cast<double>(sets.size() * times.front().size());
    result.rates.emplace_back("chunks", 1e3 * runs / milliseconds_since(start));
  }
  for (std::size_t i = 0; i < sets.size(); ++i) {
    result.data_sets.push_back(summarize_times(sets[i], times[i]));
  }
  return outputs;
}

/// Each round reads a prompt into an empty cache, and then generates. The first builds the plans.
NamedTensors time_generation(const Model& model, const Options& options, Context& context,
                             const Inputs& inputs, BenchResult& result) {
  Decoder decoder(model, context, inputs.tensors, options.run_options);
  const Tensor prompt = plausible_values({"input_ids", DType::I64}, {options.depth});
  std::vector<float> prompt_times;
  std::vector<float> round_times;
  std::vector<float> token_times;
  const auto run_round = [&] {
    context.reset_state();
    std::int64_t token = 0;
    const auto timed_feed = [&](std::span<const std::int64_t> tokens) {
      const auto start = Clock::now();
      token = owning_up_to(inputs, [&] { return decoder.feed(tokens); });
      return static_cast<float>(milliseconds_since(start));
    };
    prompt_times.push_back(timed_feed(prompt.values<std::int64_t>()));
    round_times.push_back(0);
    for (std::int64_t count = 0; count < options.generate; ++count) {
      round_times.back() += token_times.emplace_back(timed_feed({&token, 1}));
    }
  };
  std::optional<Progress> progress(std::in_place, "warming up");
  run_round();
  progress.emplace("timing", Progress::Seconds(options.duration));
  result.first_run_ms = prompt_times.front();
  prompt_times = round_times = token_times = {};
  const auto start = Clock::now();
  while (round_times.empty() || milliseconds_since(start) < options.duration * 1e3) run_round();

  const auto rate = [&](std::int64_t tokens, std::vector<float>& times) {
    return 1e3 * static_cast<double>(tokens) / summarize_times(inputs, times).median_ms;
  };
  result.rates = {{"prompt_tokens", rate(options.depth, prompt_times)},
                  {"tokens", rate(options.generate, round_times)}};
  result.data_sets.push_back(summarize_times(inputs, token_times));
  return decoder.outputs();
}

}  // namespace

BenchResult bench_command(const Options& options) {
  BenchResult result{.baseline_rss_bytes = memory_figure("VmRSS:")};
  const auto load_start = Clock::now();
  const Model model = load_model(options);
  Context context = make_context(model, options);
  result.load_ms = milliseconds_since(load_start);
  result.device = model.device();

  std::vector<Inputs> sets = gather_inputs(options.inputs, model.inputs());
  if (options.keeps_usual_state || !options.ties.empty() || options.generate > 0) {
    keep_state(model, options, context, sets);
  }
  const NamedTensors outputs = options.generate > 0
                                   ? time_generation(model, options, context, sets.front(), result)
                                   : time_runs(options, context, sets, result);
  result.peak_rss_bytes = memory_figure("VmHWM:");

  if (!options.save_outputs.empty()) {
    save_outputs(options.save_outputs, outputs, sets.back(), options.inputs.file_options);
  }
  if (!options.profile) return result;
  const Progress progress("profiling", Progress::Seconds(options.duration));
  const double seconds_each = options.duration / static_cast<double>(sets.size());
  for (Timing& timing : result.data_sets) {
    timing.profile = profile(model, timing.inputs.tensors, seconds_each);
  }
  return result;
}

}  // namespace infer::cli
