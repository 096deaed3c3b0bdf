#include "infer/model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;
using std::filesystem::path;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

Model load(nb::handle source, std::string device, int threads, bool optimize, size_t memory_limit,
           const std::optional<path>& external_data_folder,
           std::vector<CustomOperator> custom_operators, std::optional<size_t> cache_limit) {
  const ModelOptions options{.device = std::move(device),
                             .threads = threads,
                             .optimize = optimize,
                             .memory_limit = memory_limit,
                             .external_data_folder = external_data_folder.value_or(path()),
                             .custom_operators = std::move(custom_operators),
                             .cache_limit = cache_limit.value_or(ModelOptions::kUnbounded)};
  if (PyObject_CheckBuffer(source.ptr())) {
    const Tensor bytes =
        tensor_from_array(nb::module_::import_("numpy").attr("frombuffer")(source, "uint8"));
    const nb::gil_scoped_release unlock;
    return Model::from_bytes(std::as_bytes(bytes.values<std::uint8_t>()), options);
  }
  path file;
  if (!nb::try_cast(source, file)) throw nb::type_error("a model comes from a path or from bytes");
  const nb::gil_scoped_release unlock;
  return Model::load(file, options);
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
           "custom_operators"_a = nb::tuple(), "cache_limit"_a.none() = 0,
           "Loads an ONNX model from a path, or from bytes.")
      .def_prop_ro("inputs", &Model::inputs, nb::rv_policy::copy)
      .def_prop_ro("outputs", &Model::outputs, nb::rv_policy::copy)
      .def_prop_ro("metadata", &Model::metadata)
      .def_prop_ro("device", &Model::device)
      .def("usual_state", &Model::usual_state)
      .def("statistics", &Model::statistics, Unlocked())
      .def("prepare", &Model::prepare, "shapes"_a, "outputs"_a = nb::tuple(), Unlocked(),
           "Does now the work that the first run on these shapes would do.")
      .def("is_cached", &Model::is_cached, "shapes"_a, "outputs"_a = nb::tuple())
      .def("evict", &Model::evict, "shapes"_a, "outputs"_a = nb::tuple(),
           "Removes these shapes from the cache, and returns whether they were there.")
      .def("release_memory", &Model::release_memory, Unlocked(),
           "Empties the cache, and gives unused memory back to the system.");
}

}  // namespace infer::python
