#include "infer/model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "infer/check.h"
#include "recipe.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;
using std::filesystem::path;
using WithoutGil = nb::call_guard<Unlocked>;

Model load_buffer(nb::handle buffer, const ModelOptions& options) {
  const Tensor bytes =
      tensor_from_array(nb::module_::import_("numpy").attr("frombuffer")(buffer, "uint8"));
  const Unlocked unlocked;
  return Model::from_bytes(std::as_bytes(bytes.values<std::uint8_t>()), options);
}

Model load_file(const path& file, const ModelOptions& options) {
  const Unlocked unlocked;
  return Model::load(file, options);
}

/// The keywords that give these options again, in any working directory.
nb::dict keywords_of(const ModelOptions& options) {
  nb::dict keywords;
  keywords["device"] = options.device;
  keywords["threads"] = options.threads;
  keywords["optimize"] = options.optimize;
  keywords["memory_limit"] = options.memory_limit;
  if (!options.external_data_folder.empty()) {
    keywords["external_data_folder"] = absolute(options.external_data_folder);
  }
  keywords["custom_operators"] = nb::cast(options.custom_operators, nb::rv_policy::copy);
  keywords["cache_limit"] = options.cache_limit;
  keywords["allow_tf32"] = options.allow_tf32;
  return keywords;
}

Model load(nb::handle source, std::string device, int threads, bool optimize, size_t memory_limit,
           const std::optional<path>& external_data_folder,
           std::vector<CustomOperator> custom_operators, std::optional<size_t> cache_limit,
           bool allow_tf32, std::optional<double> load_timeout) {
  const ModelOptions options{
      .device = std::move(device),
      .threads = threads,
      .optimize = optimize,
      .memory_limit = memory_limit,
      .external_data_folder = external_data_folder.value_or(path()),
      .custom_operators = std::move(custom_operators),
      .cache_limit = cache_limit.value_or(ModelOptions::kUnbounded),
      .allow_tf32 = allow_tf32,
      .load_timeout = std::optional<std::chrono::duration<double>>(load_timeout)};
  const auto picklable = [&](const Model& model, const auto& origin) {
    return with_recipe(model, nb::type<Model>(), nb::make_tuple(origin), keywords_of(options));
  };
  if (nb::isinstance<nb::bytes>(source)) return picklable(load_buffer(source, options), source);
  // Any other buffer may change or go away, so it is not kept.
  if (PyObject_CheckBuffer(source.ptr())) return load_buffer(source, options);
  path file;
  if (!nb::try_cast(source, file)) throw nb::type_error("a model comes from a path or from bytes");
  const Model model = load_file(file, options);
  return picklable(model, absolute(file));
}

auto problems_of(const path& file, std::vector<CustomOperator> custom_operators) {
  const ModelReport report = [&] {
    const Unlocked unlocked;
    return check(file, {.custom_operators = std::move(custom_operators)});
  }();
  nb::typed<nb::list, nb::str> problems;
  for (const std::string& problem : report.problems) problems.append(text_from(problem));
  return problems;
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<ModelStatistics>(module, "ModelStatistics")
      .def_ro("plans_built", &ModelStatistics::plans_built)
      .def_ro("shapes_bound", &ModelStatistics::shapes_bound)
      .def_ro("weights_packed", &ModelStatistics::weights_packed)
      .def_ro("bytes_in_use", &ModelStatistics::bytes_in_use)
      .def_ro("cache_hits", &ModelStatistics::cache_hits)
      .def_ro("cache_misses", &ModelStatistics::cache_misses)
      .def_ro("cache_bytes", &ModelStatistics::cache_bytes);

  nb::class_<Model>(module, "Model", "A loaded model, which any number of threads may use at once.")
      .def(nb::new_(&load), "source"_a, nb::kw_only(), "device"_a = "cpu", "threads"_a = 0,
           "optimize"_a = true, "memory_limit"_a = 0, "external_data_folder"_a = nb::none(),
           "custom_operators"_a = nb::tuple(), "cache_limit"_a.none() = 0, "allow_tf32"_a = false,
           "load_timeout"_a = nb::none(), "Loads an ONNX model from a path, or from bytes.")
      .def_prop_ro("inputs", &Model::inputs, nb::rv_policy::copy)
      .def_prop_ro("outputs", &Model::outputs, nb::rv_policy::copy)
      .def_prop_ro("metadata", &Model::metadata)
      .def_prop_ro("device", &Model::device)
      .def("usual_state", &Model::usual_state)
      .def("statistics", &Model::statistics, WithoutGil())
      .def("prepare", &Model::prepare, "shapes"_a, "outputs"_a = nb::tuple(), WithoutGil(),
           "Does now the work that the first run on these shapes would do.")
      .def("is_cached", &Model::is_cached, "shapes"_a, "outputs"_a = nb::tuple())
      .def("evict", &Model::evict, "shapes"_a, "outputs"_a = nb::tuple(),
           "Removes these shapes from the cache, and returns whether they were there.")
      .def("release_memory", &Model::release_memory, WithoutGil(),
           "Empties the cache, and gives unused memory back to the system.")
      .def("__reduce__", &recipe_of, nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));

  module.def("check", &problems_of, "path"_a, nb::kw_only(), "custom_operators"_a = nb::tuple(),
             "Everything that stops the model in this file from running, a line for each kind.");
}

}  // namespace infer::python
