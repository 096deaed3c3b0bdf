#pragma once

#include <string>

namespace infer::cli {

/// The end of a command's --help. The empty name gives that of the program.
std::string examples_for(const std::string& command);

}  // namespace infer::cli
