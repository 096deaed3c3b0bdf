#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "infer/model.h"
#include "infer/tensor.h"

// Models made from models. Each is an ordinary one, which shares the weights of its sources and
// keeps them alive.
namespace infer {

/// What `select` and `gradient` can name, each after those that it is computed from.
std::vector<std::string> tensor_names(const Model& model);

/// The part of a model that computes these tensors, or else its own outputs. The tensors in
/// `inputs` are fed rather than computed. Of its own inputs, it keeps those that are still needed,
/// and those in `inputs`. One that is kept and not needed may be left out of a run.
Model select(const Model& model, const std::vector<std::string>& outputs,
             const std::vector<std::string>& inputs = {});

struct Fixed {
  NamedTensors inputs = {};                             ///< These are copied, and become constants.
  std::map<std::string, std::int64_t> dimensions = {};  ///< By their names, such as "batch".
  InputShapes shapes = {};
};

Model fix(const Model& model, const Fixed& fixed);

/// An output of one model, and an input of the next.
using Wire = std::pair<std::string, std::string>;

/// Feeds `second` from `first`. Without wires, it joins the ports that have the same name, or else
/// the only output to the only input. The other ports remain, and inputs of one name become one.
Model compose(const Model& first, const Model& second, const std::vector<Wire>& wires = {});

/// A model whose outputs are the tensor `of`, and "NAME.gradient" for each name in
/// `with_respect_to`. Those are gradients of the sum of `of`, weighted by the input "OF.gradient"
/// if that is given.
Model gradient(const Model& model, const std::string& of,
               const std::vector<std::string>& with_respect_to);

}  // namespace infer
