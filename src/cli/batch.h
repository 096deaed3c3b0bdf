#pragma once

#include "options.h"

namespace infer::cli {

/// Whether an `--input` is a folder.
bool is_batch(const Options& options, const Model& model);

/// Runs the model on each file of that folder, and prints each result as it comes. A file that
/// fails is reported, and the rest go on.
ExitStatus run_batch(const Options& options, const Model& model);

}  // namespace infer::cli
