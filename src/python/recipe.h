#pragma once

#include "gil.h"
#include "infer/model.h"

// A loaded model cannot be written out again, so it is pickled as the call that made it.
namespace infer::python {

/// The same model. It and its copies are unpickled by calling `make(*arguments, **keywords)`.
Model with_recipe(const Model& model, nb::handle make, const nb::tuple& arguments,
                  const nb::dict& keywords = {});

/// The result of `__reduce__`. Raises TypeError if the model has no recipe.
nb::object recipe_of(const Model& model);

}  // namespace infer::python
