#include "recipe.h"

namespace infer::python {
namespace {

/// As the deleter of a model's pointer, it goes wherever a copy of the model does.
struct Recipe {
  Model model;
  std::shared_ptr<PyObject> call;

  void operator()(Model::Impl* /*impl*/) const {}
};

}  // namespace

Model with_recipe(const Model& model, nb::handle make, const nb::tuple& arguments,
                  const nb::dict& keywords) {
  const nb::object bound = nb::module_::import_("functools").attr("partial")(make, **keywords);
  return Model({model.impl().get(), Recipe{model, share(nb::make_tuple(bound, arguments))}});
}

nb::object recipe_of(const Model& model) {
  const auto* const recipe = std::get_deleter<Recipe>(model.impl());
  if (!recipe) {
    throw nb::type_error(
        "only a model loaded from a path or from `bytes` can be pickled, and what select, fix, "
        "compose and gradient make of it");
  }
  return nb::borrow(recipe->call.get());
}

}  // namespace infer::python
