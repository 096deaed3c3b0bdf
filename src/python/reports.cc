#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "gil.h"
#include "infer/compare.h"
#include "infer/report.h"
#include "named_values.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;
using Strings = std::vector<std::string>;

// Names come from the model's file, and need not be UTF-8.
template <class Report>
auto text(std::string Report::* member) {
  return [member](const Report& report) { return text_from(report.*member); };
}

template <class Report>
auto texts(Strings Report::* member) {
  return [member](const Report& report) {
    nb::typed<nb::list, nb::str> list;
    for (const std::string& item : report.*member) list.append(text_from(item));
    return list;
  };
}

template <class Report, class... Arguments>
Report without_gil(Report (*report)(const Model&, const NamedTensors&, Arguments...),
                   const Model& model, const nb::dict& inputs,
                   std::type_identity_t<Arguments>... arguments) {
  const NamedTensors tensors = InputConverter(model)(inputs);
  const Unlocked unlocked;
  return report(model, tensors, arguments...);
}

void bind_plan_report(nb::module_& module) {
  nb::class_<TensorReport>(module, "TensorReport", "A value that passes between steps.")
      .def_prop_ro("names", texts(&TensorReport::names))
      .def_ro("type", &TensorReport::type)
      .def_ro("bytes", &TensorReport::bytes)
      .def_ro("is_output", &TensorReport::is_output);

  nb::class_<StepReport>(module, "StepReport", "One piece of work that is done on every call.")
      .def_prop_ro("name", text(&StepReport::name))
      .def_prop_ro("op", text(&StepReport::op))
      .def_ro("kernel", &StepReport::kernel)
      .def_ro("is_on_host", &StepReport::is_on_host)
      .def_ro("result", &StepReport::result)
      .def_ro("flops", &StepReport::flops)
      .def_ro("bytes_read", &StepReport::bytes_read)
      .def_ro("bytes_written", &StepReport::bytes_written)
      .def_ro("milliseconds", &StepReport::milliseconds)
      .def_ro("live_bytes", &StepReport::live_bytes)
      .def_ro("inputs", &StepReport::inputs)
      .def_ro("outputs", &StepReport::outputs);

  nb::class_<GraphReport>(module, "GraphReport", "Steps in their order, and their totals.")
      .def_ro("steps", &GraphReport::steps)
      .def_ro("tensors", &GraphReport::tensors)
      .def_ro("operator_counts", &GraphReport::operator_counts)
      .def_ro("flops", &GraphReport::flops)
      .def_ro("bytes_read", &GraphReport::bytes_read)
      .def_ro("bytes_written", &GraphReport::bytes_written)
      .def_ro("peak_activation_bytes", &GraphReport::peak_activation_bytes)
      .def("to_dot", [](const GraphReport& graph) { return text_from(to_dot(graph)); });

  nb::class_<ArenaReport>(module, "ArenaReport")
      .def_ro("bytes", &ArenaReport::bytes)
      .def_ro("peak_live_bytes", &ArenaReport::peak_live_bytes)
      .def_ro("peak_in_file_order", &ArenaReport::peak_in_file_order);

  nb::class_<PlanReport, GraphReport>(module, "PlanReport", "A model's plan for some inputs.")
      .def_prop_ro("model", text(&PlanReport::model))
      .def_ro("device", &PlanReport::device)
      .def_ro("original", &PlanReport::original)
      .def_ro("arena", &PlanReport::arena)
      .def_prop_ro("guards", texts(&PlanReport::guards))
      .def_prop_ro("patches", texts(&PlanReport::patches))
      .def_prop_ro("declined", texts(&PlanReport::declined))
      .def("part_between", &part_between, "start"_a = nb::tuple(), "end"_a = nb::tuple(),
           "The steps that follow the tensors named in `start`, and lead to those in `end`.")
      .def("to_html", &to_html);
}

void bind_compare_report(nb::module_& module) {
  nb::class_<Comparison>(module, "Comparison", "How one tensor compares with the reference's.")
      .def_prop_ro("name", text(&Comparison::name))
      .def_prop_ro("difference", text(&Comparison::difference))
      .def_ro("max_error", &Comparison::max_error)
      .def_prop_ro("matches", &Comparison::matches);

  nb::class_<Divergence>(module, "Divergence", "Where a model first departs from the reference.")
      .def_ro("tensor", &Divergence::tensor)
      .def_prop_ro("node", text(&Divergence::node))
      .def_prop_ro("patch", text(&Divergence::patch))
      .def_ro("kernel", &Divergence::kernel);

  nb::class_<CompareReport>(module, "CompareReport")
      .def_ro("outputs", &CompareReport::outputs)
      .def_ro("divergence", &CompareReport::divergence);
}

}  // namespace

void bind_reports(nb::module_& module) {
  bind_plan_report(module);
  bind_compare_report(module);
  module.def(
      "inspect",
      [](const Model& model, const Values& inputs) { return without_gil(&inspect, model, inputs); },
      "model"_a, "inputs"_a, "Runs the model once, and describes its plan for these inputs.");
  module.def(
      "profile",
      [](const Model& model, const Values& inputs, double seconds) {
        return without_gil(&profile, model, inputs, seconds);
      },
      "model"_a, "inputs"_a, "seconds"_a = 1.0, "As `inspect`, and times each step.");
  module.def(
      "compare",
      [](const Model& model, const Values& inputs, double rtol, double atol,
         std::optional<double> timeout) {
        CompareOptions options{{rtol, atol}};
        if (timeout) options.timeout.emplace(*timeout);
        return without_gil<CompareReport, const CompareOptions&>(&compare, model, inputs, options);
      },
      "model"_a, "inputs"_a, nb::kw_only(), "rtol"_a = Tolerance().relative,
      "atol"_a = Tolerance().absolute, "timeout"_a = nb::none(),
      "Finds the first tensor that differs from the reference evaluator's, and the patch to "
      "blame.");
}

}  // namespace infer::python
