#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "files/file_options.h"
#include "infer/compare.h"
#include "infer/context.h"
#include "infer/model.h"

namespace infer::cli {

enum class ExitStatus : std::uint8_t { Success = 0, Failure = 1, Usage = 2, OutputsDiffer = 3 };

enum class Command : std::uint8_t { Run, Bench, Inspect, Compare, Check, Devices };

struct InputOptions {
  std::vector<std::string> files;  ///< Each is FILE or NAME=FILE.
  std::vector<std::filesystem::path> data_sets;
  std::map<std::string, std::int64_t> dims;
  std::map<std::string, Shape> shapes;
  FileOptions file_options;

  bool empty() const {
    return files.empty() && data_sets.empty() && dims.empty() && shapes.empty();
  }
};

/// What the command line asks for.
struct Options {
  Command command = Command::Run;
  std::filesystem::path model;
  ModelOptions model_options;
  InputOptions inputs;
  RunOptions run_options;
  std::optional<std::uint64_t> seed;
  bool json = false;

  std::filesystem::path labels;
  std::size_t top = 5;
  std::filesystem::path save_outputs;
  std::filesystem::path expect;
  Tolerance tolerance;

  double duration = 3;
  bool profile = false;
  bool keeps_usual_state = false;
  std::vector<StateLink> ties;
  std::int64_t generate = 0;
  std::int64_t depth = 64;

  bool optimized = false;
  bool why = false;
  std::filesystem::path dot;
  std::filesystem::path html;
  std::vector<std::string> from;
  std::vector<std::string> to;
};

/// Returns a status instead if it has dealt with the arguments: by giving help, or an error.
std::variant<Options, ExitStatus> parse_arguments(int argc, const char* const* argv);

}  // namespace infer::cli
