#include "infer/context.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "device_tensor.h"
#include "gil.h"
#include "infer/error.h"
#include "named_values.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;

class PythonContext {
 public:
  /// The model, the last seed, the links and the state.
  using Pickled = std::tuple<Model, std::optional<std::uint64_t>, std::vector<StateLink>, Values>;

  PythonContext(const Model& model, std::optional<std::uint64_t> seed)
      : model_(model), context_(model), to_inputs_(model) {
    if (seed) set_seed(*seed);
  }

  Values run(const Values& inputs, std::optional<std::vector<std::string>> outputs,
             const std::optional<Values>& into, std::optional<double> timeout,
             std::vector<std::string> last_position, std::vector<std::string> on_device) {
    const NamedTensors tensors = to_inputs_(inputs);
    RunOptions options{.last_position = std::move(last_position),
                       .on_device = std::move(on_device)};
    if (outputs) options.outputs = *std::move(outputs);
    if (into) {
      options.into = convert_all(*into, "the array for", [](const std::string&, nb::handle object) {
        return nb::isinstance<DeviceTensor>(object) ? to_tensor(object, nullptr)
                                                    : tensor_to_write(object);
      });
    }
    if (timeout) options.timeout.emplace(*timeout);

    Values results;
    for (const auto& [name, tensor] : without_gil([&] { return context_.run(tensors, options); })) {
      const nb::str key = text_from(name);
      results[key] = into && into->contains(key) ? nb::object((*into)[key]) : to_python(tensor);
    }
    return results;
  }

  void prepare(const InputShapes& shapes, std::vector<std::string> outputs,
               std::vector<std::string> last_position) {
    const RunOptions options{.outputs = std::move(outputs),
                             .last_position = std::move(last_position)};
    without_gil([&] { context_.prepare(shapes, options); });
  }
  template <bool (Context::*kAsk)(const InputShapes&, const RunOptions&)>
  bool ask_cache(const InputShapes& shapes, std::vector<std::string> outputs,
                 std::vector<std::string> last_position) {
    return (idle().*kAsk)(
        shapes, {.outputs = std::move(outputs), .last_position = std::move(last_position)});
  }
  void keep_state(const std::optional<std::vector<StateLink>>& links) {
    links ? idle().keep_state(*links) : idle().keep_state();
  }
  Values state() {
    Values arrays;
    for (const auto& [name, tensor] : idle().state()) arrays[text_from(name)] = to_python(tensor);
    return arrays;
  }
  void set_state(const Values& arrays) {
    const NamedTensors tensors = to_inputs_(arrays);
    idle().set_state(tensors);
  }
  PythonContext fork() {
    PythonContext other(model_, std::nullopt);
    other.context_ = idle().fork();
    return other;
  }

  void set_seed(std::uint64_t seed) {
    idle().set_seed(seed);
    seed_ = seed;
  }

  Pickled pickled() { return {model_, seed_, idle().state_links(), state()}; }
  static void unpickle(PythonContext* self, const Pickled& pickled) {
    const auto& [model, seed, links, arrays] = pickled;
    PythonContext context(model, seed);
    context.keep_state(links);
    context.set_state(arrays);
    new (self) PythonContext(std::move(context));
  }

  void cancel() { context_.cancel(); }

  Context& idle() {
    if (is_running_) throw Error("this context is already running: give each thread its own");
    return context_;
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> without_gil(const Work& work) {
    idle();
    is_running_ = true;
    const auto finish = [](bool* is_running) { *is_running = false; };
    const std::unique_ptr<bool, decltype(finish)> until_done(&is_running_);
    const Unlocked unlocked;
    return work();
  }

  Model model_;
  Context context_;
  InputConverter to_inputs_;
  std::optional<std::uint64_t> seed_;
  bool is_running_ = false;  // The GIL guards it.
};

/// A method of `Context`, which may not be called during a run.
template <class Result, class... Arguments>
auto when_idle(Result (Context::*method)(Arguments...)) {
  return [method](PythonContext& self, Arguments... values) {
    return (self.idle().*method)(values...);
  };
}

}  // namespace

void bind_context(nb::module_& module) {
  nb::class_<StateLink>(module, "StateLink", "An output that is an input on the next run.")
      .def(nb::init<std::string, std::string, std::optional<int>>(), "output"_a, "input"_a,
           "axis"_a = nb::none())
      .def_ro("output", &StateLink::output)
      .def_ro("input", &StateLink::input)
      .def_ro("axis", &StateLink::axis)
      .def("__reduce__", [](const StateLink& link) {
        return nb::make_tuple(nb::type<StateLink>(),
                              nb::make_tuple(link.output, link.input, link.axis));
      });

  nb::class_<PythonContext>(module, "Context",
                            "The working memory for running a model, on one thread at a time.")
      .def(nb::init<const Model&, std::optional<std::uint64_t>>(), "model"_a, nb::kw_only(),
           "seed"_a = nb::none())
      .def("run", &PythonContext::run, "inputs"_a, "outputs"_a = nb::none(), nb::kw_only(),
           "into"_a = nb::none(), "timeout"_a = nb::none(), "last_position"_a = nb::tuple(),
           "on_device"_a = nb::tuple(), "Runs the model, and returns its outputs by name.")
      .def("prepare", &PythonContext::prepare, "shapes"_a, "outputs"_a = nb::tuple(), nb::kw_only(),
           "last_position"_a = nb::tuple(),
           "Does now the work that this context's next run would do on these shapes.")
      .def("is_cached", &PythonContext::ask_cache<&Context::is_cached>, "shapes"_a,
           "outputs"_a = nb::tuple(), nb::kw_only(), "last_position"_a = nb::tuple())
      .def("evict", &PythonContext::ask_cache<&Context::evict>, "shapes"_a,
           "outputs"_a = nb::tuple(), nb::kw_only(), "last_position"_a = nb::tuple())
      .def("keep_state", &PythonContext::keep_state, "links"_a = nb::none(),
           "Ties outputs to inputs: these links, or else those with the usual names.")
      .def("state_links", [](PythonContext& self) { return self.idle().state_links(); })
      .def("state", &PythonContext::state, "Copies of the state, by the names of its inputs.")
      .def("set_state", &PythonContext::set_state, "arrays"_a)
      .def("reset_state", when_idle(&Context::reset_state))
      .def("state_length", [](PythonContext& self) { return self.idle().state_length(); })
      .def("truncate_state", when_idle(&Context::truncate_state), "length"_a,
           "Cuts the state that grows back to this length.")
      .def("fork", &PythonContext::fork, "A new context with a copy of the state.")
      .def("set_seed", &PythonContext::set_seed, "seed"_a,
           "Makes the random operators of later runs repeatable.")
      .def("release_memory", when_idle(&Context::release_memory), "Frees the working memory.")
      .def("__getstate__", &PythonContext::pickled)
      .def("__setstate__", &PythonContext::unpickle)
      .def("cancel", &PythonContext::cancel,
           "Makes the run in progress raise CancelledError. Any thread may call it.");
}

}  // namespace infer::python
