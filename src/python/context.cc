#include "infer/context.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <unordered_map>

#include "bindings.h"
#include "infer/error.h"
#include "values.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;

/// Converts each value of a dict. What goes wrong is reported under the value's name.
template <class Convert>
NamedTensors convert_all(const nb::dict& objects, const char* kind, const Convert& convert) {
  std::vector<NamedTensors::Entry> tensors;
  tensors.reserve(objects.size());
  for (const auto [key, object] : objects) {
    auto& [name, tensor] = tensors.emplace_back(bytes_from(key), Tensor());
    const auto place = [&] { return std::string(kind) + " \"" + name + "\": "; };
    try {
      tensor = convert(name, object);
    } catch (const Error& error) {
      throw Error(place() + error.what(), error.kind());
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      throw Error(place() + bytes_from(nb::str(error.value())));
    }
  }
  return NamedTensors(std::move(tensors));
}

class PythonContext {
 public:
  PythonContext(const Model& model, std::optional<std::uint64_t> seed) : context_(model) {
    for (const Port& port : model.inputs()) ports_.emplace(port.name, &port);
    if (seed) context_.set_seed(*seed);
  }

  nb::dict run(const nb::dict& inputs, std::optional<std::vector<std::string>> outputs,
               const std::optional<nb::dict>& into, std::optional<double> timeout) {
    const NamedTensors tensors =
        convert_all(inputs, "input", [&](const std::string& name, nb::handle object) {
          const auto port = ports_.find(name);
          return to_tensor(object, port == ports_.end() ? nullptr : port->second);
        });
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
  std::unordered_map<std::string_view, const Port*> ports_;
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
