#include "infer/compose.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "api/composition.h"
#include "api/model_impl.h"
#include "core/job.h"
#include "infer/context.h"
#include "runtime/call.h"

namespace infer {
namespace {

/// Each port as an input, unless it has a value among `instead`.
LazyOutputs feed(const std::vector<Port>& ports, const LazyPorts& instead = {}) {
  for (const auto& [name, value] : instead) port_number("input", name, ports);
  LazyOutputs given;
  for (const Port& port : ports) {
    given.emplace_back(port.name,
                       instead.contains(port.name) ? instead.at(port.name) : Lazy::input(port));
  }
  return given;
}

/// Adds the outputs of a call, but for those whose names are taken.
void add_outputs(const Model& model, const Lazy& called, std::set<std::string> taken,
                 DeclaredOutputs& outputs) {
  for (const Port& port : model.outputs()) {
    if (!taken.insert(port.name).second) continue;
    outputs.push_back({port, result_of(called, port.name)});
  }
}

/// Returns whether the port has a dimension of this name.
bool fix_dimension(Port& port, const std::string& name, int64_t size) {
  if (!port.shape) return false;
  bool has_it = false;
  for (Dimension& axis : *port.shape) {
    if (axis.size || axis.name != name) continue;
    axis = {size};
    has_it = true;
  }
  return has_it;
}

std::vector<Port> narrowed_inputs(const Model& model, const Fixed& fixed) {
  std::vector<Port> ports = model.inputs();
  for (const auto& [name, size] : fixed.dimensions) {
    if (size < 0) fail("the dimension ", quote(name), " cannot have the size ", size);
    const auto fix_in = [&](Port& port) { return fix_dimension(port, name, size); };
    if (name.empty() || std::ranges::count_if(ports, fix_in) == 0) {
      fail("no input of the model has a dimension ", quote(name));
    }
  }
  for (const auto& [name, shape] : fixed.shapes) {
    Port& port = ports[port_number("input", name, ports)];
    if (is_container(port.dtype)) fail("no shape describes the input ", quote(name));
    check_input(port, Tensor::share(nullptr, port.dtype, shape));
    port.shape.emplace();
    for (const int64_t size : shape) port.shape->push_back({size});
  }
  return ports;
}

std::vector<Wire> obvious_wires(const Model& first, const Model& second) {
  std::vector<Wire> wires;
  Names required;
  for (const Port& port : second.inputs()) {
    if (find_port(first.outputs(), port.name)) wires.emplace_back(port.name, port.name);
    if (!port.has_default && !port.is_optional) required.push_back(port.name);
  }
  if (!wires.empty()) return wires;
  if (first.outputs().size() != 1 || required.size() != 1) {
    fail("the first model has ", first.outputs().size(), " outputs and the second needs ",
         required.size(), " inputs, with no name in common: say which to wire");
  }
  return {{first.outputs()[0].name, required[0]}};
}

DeclaredOutputs declare_all(const LazyOutputs& outputs) {
  DeclaredOutputs declared;
  for (const auto& [name, value] : outputs) declared.push_back(declare(name, value));
  return declared;
}

bool is_made_from(const Lazy& value, const Lazy& ancestor) {
  const Port* const input = ancestor.impl()->as<Port>();
  std::unordered_set<const Term*> seen;
  for (std::vector<const Term*> pending{value.impl().get()}; !pending.empty();) {
    const Term* const term = pending.back();
    pending.pop_back();
    const Port* const port = term->as<Port>();
    if (term == ancestor.impl().get() || (input && port && port->name == input->name)) return true;
    if (!seen.insert(term).second) continue;
    for (const Lazy& operand : term->operands) pending.push_back(operand.impl().get());
  }
  return false;
}

}  // namespace

Names tensor_names(const Model& model) { return named_source(model).tensor_names(); }

Model select(const Model& model, const Names& outputs, const Names& inputs) {
  const NamedSource& source = named_source(model);
  source.require_tensors(outputs);
  source.require_tensors(inputs);
  Names wanted = outputs;
  for (const Port& port : model.outputs()) {
    if (outputs.empty() && std::ranges::count(wanted, port.name) == 0) wanted.push_back(port.name);
  }
  const Names needed = source.needs(inputs, wanted);
  std::vector<Port> ports = model.inputs();
  std::erase_if(ports, [&](const Port& port) {
    return std::ranges::count(needed, port.name) + std::ranges::count(inputs, port.name) == 0;
  });
  for (const std::string& name : inputs) {
    if (find_port(ports, name)) continue;
    const Port* const declared = find_port(model.outputs(), name);
    // What a file says of an output's shape is often wrong, so only its type is kept.
    Port& port =
        ports.emplace_back(declared ? *declared : Port{.name = name, .is_type_open = true});
    port.shape.reset();
  }
  for (Port& port : ports) {
    if (std::ranges::count(needed, port.name) == 0) port.has_default = true;
  }
  const Lazy called = call_with(model, feed(ports));
  DeclaredOutputs declared;
  for (const std::string& name : wanted) declared.push_back(declare(name, result_of(called, name)));
  return model_of(std::move(declared));
}

Model fix(const Model& model, const Fixed& fixed) {
  const std::vector<Port> ports = narrowed_inputs(model, fixed);
  const Job job(model.impl()->heap());
  LazyPorts constants;
  for (const auto& [name, tensor] : fixed.inputs) {
    check_input(ports[port_number("input", name, ports)], tensor);
    if (!constants.emplace(name, tensor).second) fail("input ", quote(name), " is given twice");
  }
  DeclaredOutputs outputs;
  add_outputs(model, call_with(model, feed(ports, constants)), {}, outputs);
  for (DeclaredOutput& output : outputs) {
    for (const auto& [name, size] : fixed.dimensions) fix_dimension(output.port, name, size);
  }
  return model_of(std::move(outputs));
}

Model compose(const Model& first, const Model& second, const std::vector<Wire>& wires) {
  const Lazy head = call_with(first, feed(first.inputs()));
  LazyPorts seam;
  std::set<std::string> taken;
  for (const auto& [output, input] : wires.empty() ? obvious_wires(first, second) : wires) {
    port_number("output", output, first.outputs());
    if (!seam.emplace(input, result_of(head, output)).second) {
      fail("input ", quote(input), " is wired twice");
    }
    taken.insert(output);
  }
  DeclaredOutputs outputs;
  add_outputs(second, call_with(second, feed(second.inputs(), seam)), {}, outputs);
  for (const Port& port : second.outputs()) taken.insert(port.name);
  add_outputs(first, head, std::move(taken), outputs);
  return model_of(std::move(outputs));
}

Model gradient(const Model& model, const std::string& of, const Names& with_respect_to) {
  const NamedSource& source = named_source(model);
  source.require_tensors({of});
  source.require_tensors(with_respect_to);
  // The model is cut at each tensor in turn, and what follows is fed from the cut.
  LazyOutputs given = feed(model.inputs());
  LazyPorts cuts;
  for (const std::string& name : source.tensor_names()) {
    if (std::ranges::count(with_respect_to, name) == 0) continue;
    const Port* const port = find_port(model.inputs(), name);
    const bool is_fed = port && !port->has_default;
    const Lazy cut = is_fed ? Lazy::input(*port) : result_of(call_with(model, given), name);
    cuts.emplace(name, cut);
    if (!port) given.emplace_back(name, cut);
    std::ranges::find(given, name, &LazyOutputs::value_type::first)->second = cut;
  }
  std::vector<Lazy> watched;
  for (const std::string& name : with_respect_to) watched.push_back(cuts.at(name));

  const Lazy value = result_of(call_with(model, given), of);
  DeclaredOutputs outputs{declare(of, value)};
  Port weights{cat(of, ".gradient"), outputs[0].port.dtype};
  weights.has_default = true;
  weights.is_type_open = outputs[0].port.is_type_open;
  const std::vector<Lazy> gradients = weighted_gradients(value, Lazy::input(weights), watched);
  for (size_t index = 0; index < watched.size(); ++index) {
    const std::string name = cat(with_respect_to[index], ".gradient");
    outputs.push_back({declare(name, watched[index]).port, gradients[index]});
  }
  return model_of(std::move(outputs));
}

LazyPorts call(const Model& model, const LazyPorts& inputs) {
  const Lazy called = call_with(model, feed(model.inputs(), inputs));
  LazyPorts outputs;
  for (const Port& port : model.outputs()) outputs.emplace(port.name, result_of(called, port.name));
  return outputs;
}

std::vector<Lazy> gradient(const Lazy& of, const std::vector<Lazy>& with_respect_to) {
  for (size_t index = 0; index < with_respect_to.size(); ++index) {
    if (!is_made_from(of, with_respect_to[index])) {
      fail("the value was not made from number ", index, " of those that it is differentiated by");
    }
  }
  return weighted_gradients(of, 1, with_respect_to);
}

Model make_model(const LazyOutputs& outputs) { return model_of(declare_all(outputs)); }

NamedTensors evaluate(const LazyOutputs& outputs) {
  // Constants would be folded by the reference evaluator, where inputs get the device's kernels.
  NamedTensors data;
  const Model model = model_of(declare_all(outputs), &data);
  return Context(model).run(data);
}

Tensor Lazy::evaluate() const { return infer::evaluate({{"result", *this}}).at(0); }

}  // namespace infer
