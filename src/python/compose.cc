#include "infer/compose.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "named_values.h"
#include "recipe.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;
using Names = std::vector<std::string>;
using Dimensions = std::map<std::string, std::int64_t>;
using Wires = std::variant<std::map<std::string, std::string>, std::vector<Wire>>;

/// It is pickled as this call of the package's function.
template <class... Arguments>
Model made_by(const char* function, const Model& result, const Arguments&... arguments) {
  return with_recipe(result, nb::module_::import_("infer").attr("_remake"),
                     nb::make_tuple<nb::rv_policy::copy>(function, arguments...));
}

Model select_part(const Model& model, const Names& outputs, const Names& inputs) {
  return made_by("select", select(model, outputs, inputs), model, outputs, inputs);
}

Model fix_inputs(const Model& model, const std::optional<Values>& inputs,
                 const std::optional<Dimensions>& dimensions,
                 const std::optional<InputShapes>& shapes) {
  const Values arrays = inputs.value_or(Values());
  const Fixed fixed{InputConverter(model)(arrays), dimensions.value_or(Dimensions()),
                    shapes.value_or(InputShapes())};
  const Model result = fix(model, fixed);
  Values copies;
  for (const auto& [name, tensor] : fixed.inputs) {
    copies[text_from(name)] = to_python(tensor.clone());
  }
  return made_by("fix", result, model, copies, dimensions, shapes);
}

Model compose_two(const Model& first, const Model& second, const Wires& wires) {
  const auto listed = [](const auto& all) { return std::vector<Wire>(all.begin(), all.end()); };
  return made_by("compose", compose(first, second, std::visit(listed, wires)), first, second,
                 wires);
}

Model differentiate(const Model& model, const std::string& of, const Names& with_respect_to) {
  return made_by("gradient", gradient(model, of, with_respect_to), model, of, with_respect_to);
}

}  // namespace

void bind_compose(nb::module_& module) {
  module.def("tensor_names", &tensor_names, "model"_a, "What `select` and `gradient` can name.");
  module.def("select", &select_part, "model"_a, "outputs"_a = nb::tuple(), "inputs"_a = nb::tuple(),
             "The part of a model that computes `outputs`, with the tensors in `inputs` fed.");
  module.def("fix", &fix_inputs, "model"_a, "inputs"_a = nb::none(), "dimensions"_a = nb::none(),
             "shapes"_a = nb::none(),
             "The model with inputs bound to arrays, and dimensions or shapes to sizes.");
  module.def("compose", &compose_two, "first"_a, "second"_a, "wires"_a = nb::tuple(),
             "One model, in which outputs of the first are wired to inputs of the second.");
  module.def("gradient", &differentiate, "model"_a, "of"_a, "with_respect_to"_a,
             "A model that also gives 'NAME.gradient' for each name in `with_respect_to`.");
}

}  // namespace infer::python
