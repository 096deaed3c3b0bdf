#include "options.h"

#include <CLI/CLI.hpp>
#include <array>
#include <utility>

#include "examples.h"
#include "files/output_files.h"
#include "words.h"

namespace infer::cli {
namespace {

using Words = std::vector<std::string>;

/// Splits NAME=VALUE at the last "=", since a name may hold any character.
std::pair<std::string, std::string> split_assignment(const std::string& word) {
  const std::size_t equals = word.rfind('=');
  if (equals == std::string::npos) throw CLI::ValidationError(quote(word) + " is not NAME=VALUE");
  return {word.substr(0, equals), word.substr(equals + 1)};
}

std::int64_t require_size(std::string_view text, const std::string& word) {
  if (const auto size = parse_size(text)) return *size;
  throw CLI::ValidationError(quote(text) + " in " + quote(word) + " is not a size");
}

Shape parse_shape(const std::string& text, const std::string& word) {
  Shape shape;
  if (text == "scalar") return shape;
  const char separator = text.find(',') == std::string::npos ? 'x' : ',';
  for (const std::string& size : split(text, separator)) shape.push_back(require_size(size, word));
  return shape;
}

/// An option that may be repeated and takes one word each time, so it cannot swallow MODEL.
CLI::Option* repeatable(CLI::Option* option, const std::string& type) {
  return option->allow_extra_args(false)->type_name(type);
}

CLI::Validator positive() {
  return {[](const std::string& text) {
            return std::strtod(text.c_str(), nullptr) > 0 ? "" : text + " is not above zero";
          },
          ""};
}

void add_input_options(CLI::App& command, InputOptions& inputs, bool many_data_sets) {
  const auto set_dims = [&](const Words& words) {
    for (const std::string& word : words) {
      const auto [name, size] = split_assignment(word);
      inputs.dims[name] = require_size(size, word);
    }
  };
  const auto set_shapes = [&](const Words& words) {
    for (const std::string& word : words) {
      const auto [name, shape] = split_assignment(word);
      inputs.shapes[name] = parse_shape(shape, word);
    }
  };
  command.option_defaults()->group("INPUTS (those not given are generated)");
  repeatable(
      command.add_option(
          "--input", inputs.files,
          "An image, a sound, a CSV or JSON file, or tensors; for run, also a folder of them"),
      "[NAME=]FILE");
  CLI::Option* data_sets = repeatable(
      command.add_option("--data-set", inputs.data_sets, "A folder of input_K.pb files"), "DIR");
  if (!many_data_sets) data_sets->expected(1);
  repeatable(command.add_option_function<Words>("--dim", set_dims, "Size of a named dimension"),
             "NAME=SIZE");
  repeatable(command.add_option_function<Words>("--shape", set_shapes, "Shape of an input"),
             "NAME=1x3x8x8");
}

void add_file_options(CLI::App& command, FileOptions& files) {
  const auto set_normalization = [&](const std::string& word) {
    files.normalization = parse_normalization(word);
    if (files.normalization) return;
    throw CLI::ValidationError(
        "--normalize takes imagenet, clip, unit, signed, bytes or "
        "MEAN/DEVIATION, and not " +
        quote(word));
  };
  const auto set_mark = [&](const std::string& word) {
    files.decimal_mark = word == "comma" ? ',' : '.';
  };
  command.option_defaults()->group("FILES");
  command
      .add_option_function<std::string>(
          "--normalize", set_normalization,
          "Pixels' values: imagenet, clip, unit (0 to 1, the default), signed (-1 to 1), bytes "
          "(0 to 255), or such as 0.5/0.25")
      ->type_name("HOW");
  command.add_flag("--crop", files.crop, "Cut an image to fit, instead of stretching it");
  command.add_flag("--bgr", files.bgr, "The model's first colour is blue");
  command.add_option("--sample-rate", files.sample_rate, "The rate of the model's sound")
      ->type_name("HZ")
      ->check(CLI::Range(1, 1'000'000).description(""));
  repeatable(command.add_option("--columns", files.columns, "A table's columns to take, in order"),
             "A,B,C")
      ->delimiter(',');
  command.add_option_function<std::string>("--decimal", set_mark, "A table's decimal mark")
      ->type_name("point|comma")
      ->check(CLI::IsMember({"point", "comma"}).description(""));
}

void add_common_options(CLI::App& command, Options& options) {
  ModelOptions& model = options.model_options;
  command.option_defaults()->group("COMMON");
  command
      .add_option("--device", model.device,
                  "Such as cpu, cuda, opencl:1, gpu, or auto for a GPU if there is one")
      ->type_name("KEYS");
  command.add_flag("--allow-tf32", model.allow_tf32,
                   "Let a GPU round the factors of float32 products");
  command.add_option("--threads", model.threads, "Default: one for each core that can be used")
      ->type_name("N")
      ->check(positive());
  command.add_flag_callback(
      "--no-optimize", [&] { model.optimize = false; }, "Run the graph as the file wrote it");
  command.add_option("--memory-limit", model.memory_limit, "Such as 512M or 2G")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""));
  command
      .add_option_function<double>(
          "--timeout", [&](double seconds) { options.run_options.timeout.emplace(seconds); },
          "Fail if a run takes longer")
      ->type_name("SECONDS")
      ->check(positive());
  command
      .add_option_function<double>(
          "--load-timeout", [&](double seconds) { model.load_timeout.emplace(seconds); },
          "Fail if loading takes longer")
      ->type_name("SECONDS")
      ->check(positive());
  command.add_option("--seed", options.seed, "Make random operators repeat")->type_name("N");
}

void add_save_option(CLI::App& command, Options& options) {
  const std::string formats = ".npz, .npy, .safetensors, .json, .csv, .png, .jpg or .wav";
  command.add_option("--save-outputs", options.save_outputs, "Write the outputs as " + formats)
      ->type_name("FILE")
      ->check([=](const std::string& name) {
        return is_output_file(name) ? "" : quote(name) + " does not end in " + formats;
      });
}

std::array<CLI::Option*, 2> add_tolerances(CLI::App& command, Options& options) {
  const auto add = [&](const std::string& name, double& value, const std::string& help) {
    return command.add_option(name, value, help)
        ->capture_default_str()
        ->check(CLI::NonNegativeNumber.description(""));
  };
  return {add("--rtol", options.tolerance.relative, "Relative tolerance"),
          add("--atol", options.tolerance.absolute, "Absolute tolerance")};
}

void add_run_options(CLI::App& run, Options& options) {
  repeatable(run.add_option("--output", options.run_options.outputs,
                            "Compute only this output or inner tensor"),
             "NAME");
  run.add_option("--labels", options.labels, "The names of the classes, one a line")
      ->type_name("FILE");
  run.add_option("--top", options.top, "How many of the highest scores to show")
      ->type_name("N")
      ->capture_default_str()
      ->check(positive());
  add_save_option(run, options);
  CLI::Option* expect =
      run.add_option("--expect", options.expect, "Exit with status 3 if the outputs differ")
          ->type_name("DIR|FILE");
  for (CLI::Option* tolerance : add_tolerances(run, options)) tolerance->needs(expect);
}

void add_bench_options(CLI::App& bench, Options& options) {
  bench.add_option("--duration", options.duration, "How long to keep running")
      ->type_name("SECONDS")
      ->capture_default_str()
      ->check(CLI::NonNegativeNumber.description(""));
  CLI::Option* profile = bench.add_flag("--profile", options.profile,
                                        "Also show time, GFLOP/s and GB/s for each step");
  bench.add_flag("--state", options.keeps_usual_state, "Time a stream, keeping the usual state")
      ->excludes(profile);
  const auto set_ties = [&](const Words& words) {
    for (const std::string& word : words) {
      const auto [output, input] = split_assignment(word);
      options.ties.push_back({output, input});
    }
  };
  repeatable(bench.add_option_function<Words>("--tie", set_ties, "Keep this output as state"),
             "OUTPUT=INPUT")
      ->excludes(profile);
  const auto add_count = [&](const std::string& name, std::int64_t& count,
                             const std::string& help) {
    constexpr std::int64_t kMostTokens = 1 << 24;
    return bench.add_option(name, count, help)
        ->type_name("TOKENS")
        ->check(CLI::Range(std::int64_t{1}, kMostTokens).description(""));
  };
  CLI::Option* generate =
      add_count("--generate", options.generate, "Time a decoder that generates this many");
  generate->excludes(profile);
  add_count("--depth", options.depth, "The length of its prompt")
      ->capture_default_str()
      ->needs(generate);
  add_save_option(bench, options);
}

void add_inspect_options(CLI::App& inspect, Options& options) {
  inspect.add_flag("--optimized", options.optimized, "Show the steps that a run takes");
  inspect.add_flag("--why", options.why, "Also show the rewrites made, and why others were not");
  inspect.add_option("--dot", options.dot, "Write the optimized graph for Graphviz")
      ->type_name("FILE");
  inspect
      .add_option("--html", options.html, "Time the steps, and write a page that shows the plan")
      ->type_name("FILE");
  repeatable(inspect.add_option("--from", options.from, "Show only what follows this tensor"),
             "TENSOR");
  repeatable(inspect.add_option("--to", options.to, "Show only what leads to this tensor"),
             "TENSOR");
}

}  // namespace

std::variant<Options, ExitStatus> parse_arguments(int argc, const char* const* argv) {
  Options options;
  CLI::App app("Runs ONNX models.", "infer");
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", "infer " INFER_VERSION);
  app.footer(examples_for(""));
  app.get_formatter()->enable_footer_formatting(false);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "error: " + printable(error.what()) + "\nRun with --help for the options.\n";
  });

  const auto add_command = [&](Command id, const std::string& name, const std::string& help,
                               void (*add_own_options)(CLI::App&, Options&)) {
    CLI::App& command = *app.add_subcommand(name, help);
    command.footer(examples_for(name));
    command.callback([&options, id] { options.command = id; });
    if (id != Command::Devices) {
      command.add_option("MODEL", options.model, "An ONNX file")->type_name("")->required();
    }
    add_own_options(command, options);
    if (id != Command::Check && id != Command::Devices) {
      add_input_options(command, options.inputs, id == Command::Bench);
      add_file_options(command, options.inputs.file_options);
      add_common_options(command, options);
    }
    command.add_flag("--json", options.json, "Print one JSON object instead of text");
  };
  add_command(Command::Run, "run", "Run a model once and show its outputs", add_run_options);
  add_command(Command::Bench, "bench", "Measure a model's speed and memory", add_bench_options);
  add_command(Command::Inspect, "inspect", "Describe a model, or its plan", add_inspect_options);
  add_command(Command::Compare, "compare",
              "Find where a model differs from the reference evaluator",
              [](CLI::App& command, Options& chosen) { add_tolerances(command, chosen); });
  add_command(Command::Check, "check", "List all that stops a model from running",
              [](CLI::App&, Options&) {});
  add_command(Command::Devices, "devices", "List the devices, and why a back end has none",
              [](CLI::App&, Options&) {});

  try {
    app.parse(argc, argv);
    // Checked last, so that a misspelled command is reported by name.
    if (app.get_subcommands().empty()) {
      throw CLI::RequiredError("A command (run, bench, inspect, compare, check or devices)");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::Success : ExitStatus::Usage;
  }
  return options;
}

}  // namespace infer::cli
