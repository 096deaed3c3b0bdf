#pragma once

#include "loaders/onnx/importer.h"
#include "ops/forest.h"

namespace infer::onnx {

/// The trees of a TreeEnsembleClassifier or a TreeEnsembleRegressor, whose votes are in the
/// attributes that begin with `votes`: "class" or "target".
Forest read_listed_forest(const Importer& in, std::string_view votes, int64_t targets);

/// The trees of a TreeEnsemble.
Forest read_indexed_forest(const Importer& in);

/// The numbers in a list attribute, or in its twin that ends in "_as_tensor".
std::vector<double> precise_numbers(const Importer& in, const std::string& name);

}  // namespace infer::onnx
