#pragma once

#include <string>
#include <vector>

#include "infer/signature.h"
#include "infer/tensor.h"
#include "options.h"

namespace infer::cli {

/// The open dimensions that nothing set, by the size that they were given.
using AssumedDims = std::map<std::int64_t, std::vector<std::string>>;

/// All that one run needs.
struct Inputs {
  std::string data_set;  ///< The folder that they came from, if any.
  NamedTensors tensors;
  std::vector<std::string> generated;  ///< The inputs that no file gave.
  AssumedDims assumed_dims;
  Notes conversions;
  int sample_rate = 0;  ///< Of the sound among them, if any.
};

/// One set of inputs for each data set, or a single one if there is no data set.
std::vector<Inputs> gather_inputs(const InputOptions& options, const std::vector<Port>& ports);

/// Sentences that say what was converted or made up.
std::vector<std::string> notes_on(const Inputs& inputs);

/// Drops the assumed sizes that only inputs since removed from `generated` had.
void forget_unused_dims(Inputs& inputs, const std::vector<Port>& ports);

}  // namespace infer::cli
