#include "api/composition.h"

#include <algorithm>
#include <set>

#include "api/model_impl.h"
#include "backends/registry.h"
#include "core/order.h"

// What a composition is made of, and what it says of itself.
namespace infer {
namespace {

Port port_for(std::string name, const Tensor& values) {
  Port port{std::move(name), values.dtype(), std::vector<Dimension>()};
  for (const int64_t size : values.shape()) port.shape->push_back({size});
  return port;
}

/// The tensors that the model computes or holds, as opposed to those that the call feeds it.
Names own_tensors(const Term::ModelCall& call) {
  const std::set<std::string> given(call.given.begin(), call.given.end());
  Names names = named_source(call.model).tensor_names();
  std::erase_if(names, [&](const std::string& name) { return given.contains(name); });
  return names;
}

}  // namespace

DeclaredOutput declare(const std::string& name, const Lazy& value) {
  const Term& term = *value.impl();
  const Port* known = term.as<Port>();
  if (const auto* result = term.as<Term::Result>()) {
    if (const auto* call = term.operands[0].impl()->as<Term::ModelCall>()) {
      known = find_port(call->model.outputs(), result->name);
      if (!known) known = find_port(call->model.inputs(), result->name);
    }
  }
  Port port = known ? *known : Port{.is_type_open = true};
  port.name = name;
  port.has_default = false;
  return {std::move(port), value};
}

Model model_of(DeclaredOutputs outputs, NamedTensors* data) {
  auto source = std::make_unique<Composition>(std::move(outputs), data);
  std::vector<const Engine*> parts;
  for (const Model* model : source->models()) parts.push_back(model->impl().get());
  if (!parts.empty()) return Model(std::make_shared<Model::Impl>(parts, std::move(source)));
  return Model(std::make_shared<Model::Impl>(open_device("cpu", 0), 0, true,
                                             [&](WeightStore&) { return std::move(source); }));
}

Composition::Composition(DeclaredOutputs outputs, NamedTensors* data)
    : declared_(std::move(outputs)) {
  if (declared_.empty()) fail("a model needs an output");
  add_steps();
  for (const int number : order_) {
    const Step& step = steps_[number];
    const auto* held = step.term->as<Term::Data>();
    if (held && data && !held->is_weak) {
      add_input(number, port_for(cat("tensor ", number), held->values));
      data->set(*step.input, held->values);
    }
    if (!step.term->as<Term::Gradients>()) continue;
    for (const int operand : std::span(step.operands).subspan(Term::Gradients::kFirstWatched)) {
      steps_[operand].is_watched = true;
    }
  }
  describe_models();
}

void Composition::add_steps() {
  std::unordered_map<const Term*, int> numbers;
  const auto number_of = [&](const Lazy& value) {
    const Term* const term = value.impl().get();
    const Port* const port = term->as<Port>();
    const auto next = static_cast<int>(steps_.size());
    const int number = port ? input_steps_.try_emplace(port->name, next).first->second
                            : numbers.try_emplace(term, next).first->second;
    if (number == next) steps_.push_back({term});
    if (port) add_input(number, *port);
    return number;
  };
  std::vector<int> roots;
  for (const auto& [port, value] : declared_) {
    outputs_.push_back(port);
    if (!output_steps_.emplace(port.name, roots.emplace_back(number_of(value))).second) {
      fail("two outputs are named ", quote(port.name));
    }
  }
  const auto needs = [&](int number, std::vector<int>& needed) {
    for (const Lazy& operand : steps_[number].term->operands) {
      needed.push_back(number_of(operand));
      steps_[number].operands.push_back(needed.back());
    }
  };
  order_ = dependency_order(roots, needs, [](int number) { return cat(number); });
  // As they are read, so that a called model's inputs keep their order.
  std::vector<size_t> positions(steps_.size());
  for (size_t at = 0; at < order_.size(); ++at) positions[order_[at]] = at;
  std::ranges::sort(inputs_, {},
                    [&](const Port& port) { return positions[input_steps_.at(port.name)]; });
}

void Composition::add_input(int step, const Port& port) {
  if (!std::exchange(steps_[step].input, port.name)) {
    input_steps_.emplace(port.name, step);
    inputs_.push_back(port);
    return;
  }
  Port& known = *std::ranges::find(inputs_, port.name, &Port::name);
  if (!known.is_type_open && !port.is_type_open && known.dtype != port.dtype) {
    fail("two inputs are named ", quote(port.name), ", but one is ", declared_type(known),
         " and the other ", declared_type(port));
  }
  known.has_default = known.has_default && port.has_default;
}

void Composition::describe_models() {
  std::set<const Model::Impl*> seen;
  for (const int number : order_) {
    const auto* call = steps_[number].term->as<Term::ModelCall>();
    if (call && seen.insert(call->model.impl().get()).second) models_.push_back(&call->model);
  }
  if (models_.empty()) return;
  std::ranges::stable_sort(models_, std::greater{},
                           [](const Model* model) { return model->metadata().weight_bytes; });
  metadata_ = models_[0]->metadata();
  for (const Model* model : std::span(models_).subspan(1)) {
    metadata_.weight_bytes += model->metadata().weight_bytes;
    for (const auto& [type, count] : model->metadata().operator_counts) {
      metadata_.operator_counts[type] += count;
    }
  }
}

std::vector<std::string_view> Composition::node_names() const {
  std::vector<std::string_view> names;
  for (const int number : order_) {
    if (const auto* call = steps_[number].term->as<Term::ModelCall>()) {
      std::ranges::copy(named_source(call->model).node_names(), std::back_inserter(names));
    }
  }
  return names;
}

/// It is known for a link whose ends are both ports of one called model.
std::vector<std::optional<int>> Composition::growing_axes(std::span<const StateLink> links) const {
  std::map<int, std::pair<std::vector<size_t>, std::vector<StateLink>>> by_call;
  for (size_t index = 0; index < links.size(); ++index) {
    const auto [number, output] = address_of(links[index].output, true);
    if (!output) continue;
    const Step& step = steps_[number];
    const auto& [model, given] = *step.term->as<Term::ModelCall>();
    const size_t operand = std::ranges::find(step.operands, input_steps_.at(links[index].input)) -
                           step.operands.begin();
    if (operand < given.size() && find_port(model.inputs(), given[operand]) &&
        find_port(model.outputs(), *output)) {
      by_call[number].first.push_back(index);
      by_call[number].second.push_back({*output, given[operand]});
    }
  }
  std::vector<std::optional<int>> axes(links.size());
  for (const auto& [number, own] : by_call) {
    const Model& model = steps_[number].term->as<Term::ModelCall>()->model;
    const auto found = named_source(model).growing_axes(own.second);
    for (size_t at = 0; at < found.size(); ++at) axes[own.first[at]] = found[at];
  }
  return axes;
}

Names Composition::tensor_names() const {
  std::multimap<int, std::string> outputs;
  for (const auto& [name, step] : output_steps_) outputs.emplace(step, name);
  Names names;
  std::set<std::string> seen;
  const auto add = [&](const std::string& name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  for (const int number : order_) {
    const Step& step = steps_[number];
    if (step.input) add(*step.input);
    if (const auto* call = step.term->as<Term::ModelCall>()) {
      std::ranges::for_each(own_tensors(*call), add);
    }
    for (auto [output, end] = outputs.equal_range(number); output != end; ++output) {
      add(output->second);
    }
  }
  return names;
}

/// Of an input and an output that have one name, the first is fed and the second is read.
Composition::Address Composition::address_of(const std::string& name, bool is_fed) const {
  const auto input = input_steps_.find(name);
  const auto output = output_steps_.find(name);
  if (input != input_steps_.end() && (is_fed || output == output_steps_.end())) {
    return {input->second};
  }
  if (output != output_steps_.end()) {
    const Step& step = steps_[output->second];
    const auto* result = step.term->as<Term::Result>();
    // The model that computes it may read it too.
    if (is_fed && result && steps_[step.operands[0]].term->as<Term::ModelCall>()) {
      return {step.operands[0], result->name};
    }
    return {output->second};
  }
  std::vector<int> owners;
  for (const int number : order_) {
    const auto* call = steps_[number].term->as<Term::ModelCall>();
    if (call && std::ranges::count(own_tensors(*call), name) > 0) owners.push_back(number);
  }
  if (owners.size() != 1) {
    fail(owners.size(), " parts of the model have a tensor ", quote(name),
         ": select it from its own model, and compose that");
  }
  return {owners[0], name};
}

}  // namespace infer
