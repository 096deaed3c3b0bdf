#include "infer/context.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "infer/error.h"
#include "named_values.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;

class PythonContext {
 public:
  PythonContext(const Model& model, std::optional<std::uint64_t> seed)
      : context_(model), to_inputs_(model) {
    if (seed) context_.set_seed(*seed);
  }

  nb::dict run(const nb::dict& inputs, std::optional<std::vector<std::string>> outputs,
               const std::optional<nb::dict>& into, std::optional<double> timeout) {
    const NamedTensors tensors = to_inputs_(inputs);
    RunOptions options;
    if (outputs) options.outputs = *std::move(outputs);
    if (into) {
      options.into = convert_all(*into, "the array for", [](const std::string&, nb::handle object) {
        return tensor_to_write(object);
      });
    }
    if (timeout) options.timeout.emplace(*timeout);

    nb::dict results;
    for (const auto& [name, tensor] : run_without_gil(tensors, options)) {
      const nb::str key = text_from(name);
      results[key] = into && into->contains(key) ? nb::object((*into)[key]) : to_python(tensor);
    }
    return results;
  }

  void set_seed(std::uint64_t seed) {
    require_idle();
    context_.set_seed(seed);
  }
  void release_memory() {
    require_idle();
    context_.release_memory();
  }
  void cancel() { context_.cancel(); }

 private:
  void require_idle() const {
    if (is_running_) throw Error("this context is already running: give each thread its own");
  }

  NamedTensors run_without_gil(const NamedTensors& inputs, const RunOptions& options) {
    require_idle();
    is_running_ = true;
    const auto finish = [](bool* is_running) { *is_running = false; };
    const std::unique_ptr<bool, decltype(finish)> until_done(&is_running_);
    const nb::gil_scoped_release unlock;
    return context_.run(inputs, options);
  }

  Context context_;  // It keeps the model, and so the ports, alive.
  InputConverter to_inputs_;
  bool is_running_ = false;  // The GIL guards it.
};

}  // namespace

void bind_context(nb::module_& module) {
  nb::class_<PythonContext>(module, "Context",
                            "The working memory for running a model, on one thread at a time.")
      .def(nb::init<const Model&, std::optional<std::uint64_t>>(), "model"_a, nb::kw_only(),
           "seed"_a = nb::none())
      .def("run", &PythonContext::run, "inputs"_a, "outputs"_a = nb::none(), nb::kw_only(),
           "into"_a = nb::none(), "timeout"_a = nb::none(),
           "Runs the model, and returns its outputs by name.")
      .def("set_seed", &PythonContext::set_seed, "seed"_a,
           "Makes the random operators of later runs repeatable.")
      .def("release_memory", &PythonContext::release_memory, "Frees the working memory.")
      .def("cancel", &PythonContext::cancel,
           "Makes the run in progress raise CancelledError. Any thread may call it.");
}

}  // namespace infer::python
