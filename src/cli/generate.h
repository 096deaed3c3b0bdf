#pragma once

#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer::cli {

/// Values that a model is likely to accept for an input, judged by its name and type. They are the
/// same on every call.
Tensor plausible_values(const Port& input, const Shape& shape);

/// Whether its name says that it takes the rate of a sound.
bool is_sample_rate(const Port& input);

}  // namespace infer::cli
