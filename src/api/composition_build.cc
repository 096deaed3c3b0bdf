#include <algorithm>
#include <ranges>

#include "api/composition.h"
#include "ops/gradient.h"
#include "runtime/call.h"

// How a composition finds the steps that some tensors need, and wires them.
namespace infer {
namespace {

/// What a caller's tensor is checked for, at the seam between two models.
void check_seam(const Port& port, Value value) {
  if (is_container(value.dtype()) && (value.dtype() == port.dtype || port.is_type_open)) return;
  check_input(port, Tensor::share(nullptr, value.dtype(), hints(value.shape())));
  if (!port.shape || value.dtype() == DType::None) return;
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (const auto size = (*port.shape)[axis].size) ask_equal(value.size(axis), *size);
  }
}

}  // namespace

Composition::Trace Composition::trace(const Names& given, const Names& wanted) const {
  Trace trace{std::vector<Demand>(steps_.size())};
  for (size_t index = 0; index < given.size(); ++index) {
    const auto [step, inner] = address_of(given[index], true);
    if (inner) trace.demands[step].inner_given[*inner] = index;
    if (!inner) trace.demands[step].given = index;
  }
  for (const std::string& name : wanted) {
    const auto& [step, inner] = trace.results.emplace_back(address_of(name, false));
    trace.demands[step].is_needed = true;
    if (inner) trace.demands[step].wanted.push_back(*inner);
  }
  for (const int number : std::views::reverse(order_)) {
    const Step& step = steps_[number];
    const Demand& demand = trace.demands[number];
    if (!demand.is_needed) continue;
    if (demand.given || step.input) {
      trace.starts.push_back(demand.given ? given[*demand.given] : *step.input);
    } else if (step.term->as<Term::ModelCall>()) {
      trace_call(number, given, trace);
    } else {
      for (const int operand : step.operands) trace.demands[operand].is_needed = true;
      if (const auto* result = step.term->as<Term::Result>()) {
        trace.demands[step.operands[0]].wanted.push_back(result->name);
      }
    }
  }
  return trace;
}

void Composition::trace_call(int step, const Names& given, Trace& trace) const {
  const auto& [model, operand_names] = *steps_[step].term->as<Term::ModelCall>();
  const Demand& demand = trace.demands[step];
  Names fed = operand_names;
  for (const auto& [name, index] : demand.inner_given) fed.push_back(name);
  for (const std::string& name : named_source(model).needs(fed, demand.wanted)) {
    const size_t operand = std::ranges::find(operand_names, name) - operand_names.begin();
    if (demand.inner_given.contains(name)) {
      trace.starts.push_back(given[demand.inner_given.at(name)]);
    } else if (operand < operand_names.size()) {
      trace.demands[steps_[step].operands[operand]].is_needed = true;
    } else if (!find_port(model.inputs(), name)->has_default) {
      fail("that needs the input ", quote(name), ", which an earlier selection left out");
    }
  }
}

Names Composition::needs(const Names& given, const Names& wanted) const {
  return trace(given, wanted).starts;
}

/// The values of the steps, in one graph. That of an input that is left to its default is null.
class Composition::Builder {
 public:
  Builder(Graph& graph, const NamedValues& given, NamedValues* names, size_t step_count)
      : graph_(graph), given_(given), names_(names), values_(step_count) {}

  void add(int number, const Step& step, const Demand& demand) {
    Values operands;
    for (const int operand : step.operands) operands.push_back(values_[operand]);
    const Term& term = *step.term;
    Value& value = values_[number];
    if (demand.given) {
      value = given_[*demand.given].value;
    } else if (const auto* data = term.as<Term::Data>()) {
      graph_.set_name("constant");
      value = graph_.add_constant(data->values);
    } else if (const auto* function = term.as<Term::Function>()) {
      require_values(step, 0);
      graph_.set_name(std::string(function->name));
      value = at_place([&] { return function->name; }, [&] { return function->wire(operands); });
    } else if (const auto* result = term.as<Term::Result>()) {
      value = at({step.operands[0], result->name});
    } else if (const auto* call = term.as<Term::ModelCall>()) {
      add_call(number, *call, operands, demand);
    } else if (term.as<Term::Gradients>()) {
      add_gradients(number, step, operands);
    }
    if (step.is_watched && value) value = watch(value);
  }

  Value at(const Address& address) const {
    const Value value =
        address.inner ? results_.at({address.step, *address.inner}) : values_[address.step];
    if (!value) fail("an input that was left out has no default outside its own model");
    return value;
  }

 private:
  void require_values(const Step& step, size_t first) const {
    for (const int operand : std::span(step.operands).subspan(first)) at({operand});
  }

  void add_call(int number, const Term::ModelCall& call, Inputs operands, const Demand& demand) {
    NamedValues fed;
    for (const auto& [name, index] : demand.inner_given) fed.push_back({name, given_[index].value});
    for (size_t index = 0; index < operands.size(); ++index) {
      const std::string& name = call.given[index];
      if (!operands[index] || demand.inner_given.contains(name)) continue;
      if (const Port* port = find_port(call.model.inputs(), name)) {
        check_seam(*port, operands[index]);
      }
      fed.push_back({name, operands[index]});
    }
    const Values results =
        named_source(call.model).build_between(graph_, fed, demand.wanted, names_);
    for (size_t index = 0; index < results.size(); ++index) {
      results_[{number, demand.wanted[index]}] = results[index];
    }
  }

  void add_gradients(int number, const Step& step, Inputs operands) {
    constexpr size_t kFirst = Term::Gradients::kFirstWatched;
    require_values(step, kFirst);
    const Values gradients =
        differentiate(at({step.operands[0]}), operands[1], operands.subspan(kFirst));
    for (size_t index = 0; index < gradients.size(); ++index) {
      results_[{number, cat(index)}] = gradients[index];
    }
  }

  Graph& graph_;
  const NamedValues& given_;
  NamedValues* names_;
  std::vector<Value> values_;
  std::map<std::pair<int, std::string>, Value> results_;  // Of the steps that have several.
};

Values Composition::build_between(Graph& graph, const NamedValues& given, const Names& wanted,
                                  NamedValues* names) const {
  const Trace traced = trace(names_of(given), wanted);
  Builder builder(graph, given, names, steps_.size());
  for (const int step : order_) {
    if (traced.demands[step].is_needed) builder.add(step, steps_[step], traced.demands[step]);
  }
  Values values;
  for (size_t index = 0; index < wanted.size(); ++index) {
    values.push_back(builder.at(traced.results[index]));
    if (names) names->push_back({wanted[index], values.back()});
  }
  return values;
}

Values Composition::build_ports(Graph& graph, Inputs inputs, std::span<const int> wanted,
                                NamedValues* names) const {
  NamedValues given;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index]) given.push_back({inputs_[index].name, inputs[index]});
  }
  Names outputs;
  for (const int number : wanted) outputs.push_back(outputs_[number].name);
  return build_between(graph, given, outputs, names);
}

Values Composition::build(Graph& graph, Inputs inputs, std::span<const int> wanted) const {
  return build_ports(graph, inputs, wanted, nullptr);
}

Values Composition::build_named(Graph& graph, Inputs inputs, NamedValues& names) const {
  return build_ports(graph, inputs, all_outputs(), &names);
}

}  // namespace infer
