#pragma once

#include <filesystem>

#include "infer/signature.h"
#include "inputs.h"
#include "options.h"

namespace infer::cli {

/// What a word of `--input` says.
struct InputFile {
  std::string name;  ///< Empty if it names no input.
  std::filesystem::path path;
};

/// Splits [NAME=]FILE. Either part may itself hold "=", so the model's names decide.
InputFile split_argument(const std::string& word, const std::vector<Port>& ports);

/// Throws, naming the inputs, if there is none of this name.
const Port& find_input(const std::vector<Port>& ports, std::string_view name);

/// The tensors of the `--input` files. Those without a name fill the other inputs in order.
Inputs read_input_files(const InputOptions& options, const std::vector<Port>& ports);

/// A file whose tensors have types and shapes of their own.
NamedTensors read_tensor_file(const std::filesystem::path& path);

}  // namespace infer::cli
