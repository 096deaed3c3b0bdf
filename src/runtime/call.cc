#include "runtime/call.h"

#include <algorithm>
#include <climits>

namespace infer {
namespace {

std::unordered_map<std::string_view, int> numbered(const std::vector<Port>& ports) {
  std::unordered_map<std::string_view, int> numbers;
  for (int index = 0; index < std::ssize(ports); ++index) numbers.emplace(ports[index].name, index);
  return numbers;
}

[[noreturn]] void no_such_port(std::string_view kind, std::string_view name,
                               const std::vector<Port>& ports) {
  constexpr size_t kMostListed = 12;
  std::vector<std::string> names;
  for (const Port& port : std::span(ports).first(std::min(ports.size(), kMostListed))) {
    names.push_back(quote(port.name));
  }
  if (ports.size() > kMostListed) names.push_back(cat("and ", ports.size() - kMostListed, " more"));
  fail("the model has no ", kind, " ", quote(name), "; its ", kind,
       "s are: ", names.empty() ? "none" : join(names, ", "));
}

bool fits(const Port& port, const Shape& shape) {
  const auto same = [](const Dimension& declared, int64_t size) {
    return declared.size.value_or(size) == size;
  };
  return !port.shape || std::ranges::equal(*port.shape, shape, same);
}

/// A guess at what went wrong, for the two commonest mistakes.
std::string_view advice(const Port& port, Shape shape) {
  if (shape.size() >= 3) {
    const int rank = static_cast<int>(shape.size());
    if (fits(port, Permutation::move(rank, -1, 1)(shape))) return ": is this input channels-last?";
    if (fits(port, Permutation::move(rank, 1, -1)(shape))) return ": is this input channels-first?";
  }
  shape.insert(shape.begin(), 1);
  return fits(port, shape) ? ": does this input lack the batch axis?" : "";
}

/// The type of a tensor, or of the part of a container, that is not what the port declares.
std::optional<std::string> wrong_type(const Port& port, const Tensor& tensor) {
  if (port.is_type_open || (port.is_optional && tensor.dtype() == DType::None)) return std::nullopt;
  if (tensor.dtype() != port.dtype) return cat(tensor.dtype());
  if (port.items.empty()) return std::nullopt;
  if (tensor.rank() != 1) return cat("a ", tensor.dtype(), " of shape ", tensor.shape());
  const Tensor whole = tensor.contiguous();
  for (int64_t index = 0; index < whole.size(); ++index) {
    if (const auto part = wrong_type(port.items[index % port.items.size()], whole.items()[index])) {
      return cat("a ", tensor.dtype(), " that holds ", *part);
    }
  }
  return std::nullopt;
}

/// The shape that an input must have, if it must be given and there is just one.
std::optional<Shape> only_shape(const Port& port) {
  if (!port.shape || port.has_default || port.is_optional) return std::nullopt;
  Shape shape;
  for (const Dimension& axis : *port.shape) {
    if (!axis.size) return std::nullopt;
    shape.push_back(*axis.size);
  }
  return shape;
}

int64_t signature_of(const Tensor& input) {
  return input.rank() << CHAR_BIT | static_cast<int>(input.dtype());
}

}  // namespace

void Call::set_input(size_t index, const Tensor& tensor) {
  inputs[index] = tensor;
  signature[index] = signature_of(tensor);
}

void Call::want(const Wanted& result) {
  wanted.push_back(result);
  signature.insert(signature.end(),
                   {result.output, result.is_last_position, result.state_input.value_or(-1),
                    result.state_axis.value_or(-1), result.capacity_symbol});
}

int port_number(std::string_view kind, std::string_view name, const std::vector<Port>& ports) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  if (port == ports.end()) no_such_port(kind, name, ports);
  return static_cast<int>(port - ports.begin());
}

void check_input(const Port& port, const Tensor& tensor) {
  if (const auto found = wrong_type(port, tensor)) {
    fail("input ", quote(port.name), " is ", *found, ", but the model needs ", declared_type(port));
  }
  if (tensor.dtype() == DType::None) return;
  if (!fits(port, tensor.shape())) {
    fail("input ", quote(port.name), " has shape ", tensor.shape(), ", but the model declares ",
         declared_shape(port), advice(port, tensor.shape()));
  }
}

void fill_unchecked(std::span<const Tensor> inputs, Call& call) {
  call.inputs.assign(inputs.begin(), inputs.end());
  call.wanted.clear();
  call.signature.clear();
  call.sizes.clear();
  for (const Tensor& input : inputs) {
    call.signature.push_back(signature_of(input));
    call.sizes.insert(call.sizes.end(), input.shape().begin(), input.shape().end());
  }
  for (int number = 0; number < std::ssize(call.source->outputs()); ++number) call.want({number});
}

bool is_open_axis(const Port& port, int axis) {
  return port.is_optional || !port.shape || !(*port.shape)[axis].size;
}

CallChecker::CallChecker(const Source& source)
    : source_(source),
      input_numbers_(numbered(source.inputs())),
      output_numbers_(numbered(source.outputs())) {}

NamedTensors CallChecker::placeholders(const std::map<std::string, Shape>& shapes,
                                       const std::vector<bool>& is_state) const {
  for (const auto& [name, shape] : shapes) {
    if (!input_numbers_.contains(name)) no_such_port("input", name, source_.inputs());
  }
  std::vector<NamedTensors::Entry> inputs;
  for (const Port& port : source_.inputs()) {
    const auto shape = shapes.contains(port.name) ? shapes.at(port.name) : only_shape(port);
    const bool is_tied = !is_state.empty() && is_state[input_numbers_.at(port.name)];
    if (!shape || (is_tied && !shapes.contains(port.name))) continue;
    if (is_container(port.dtype)) {
      unsupported("input ", quote(port.name), " is a ", port.dtype, ", which no shape describes");
    }
    if (port.is_type_open) unsupported("only a run shows the type of input ", quote(port.name));
    inputs.emplace_back(port.name, Tensor::share(nullptr, port.dtype, *shape));
  }
  return NamedTensors(std::move(inputs));
}

void CallChecker::fill(const NamedTensors& inputs, const Selection& selection, Call& call) const {
  take(inputs, call);
  complete(selection, {}, call);
}

void CallChecker::take(const NamedTensors& inputs, Call& call) const {
  const std::vector<Port>& ports = source_.inputs();
  call.inputs.resize(ports.size());
  call.signature.assign(ports.size(), -1);
  call.sizes.clear();
  for (const auto& [name, tensor] : inputs) {
    const auto number = input_numbers_.find(name);
    if (number == input_numbers_.end()) no_such_port("input", name, ports);
    if (call.has_input(number->second)) fail("input ", quote(name), " is given twice");
    check_input(ports[number->second], tensor);
    // Items can reach an output as they are, and an output may not depend on the caller's memory.
    call.set_input(number->second,
                   is_container(tensor.dtype()) ? tensor.clone() : tensor.contiguous());
  }
}

void CallChecker::complete(const Selection& selection, const std::vector<bool>& is_state,
                           Call& call) const {
  const std::vector<Port>& ports = source_.inputs();
  for (size_t index = 0; index < ports.size(); ++index) {
    const Port& port = ports[index];
    if (!call.has_input(index)) {
      if (port.has_default) continue;
      if (!port.is_optional) {
        fail("input ", quote(port.name), " (", declared_type(port), ", ", declared_shape(port),
             ") is missing");
      }
      call.set_input(index, Tensor::none());
    }
    for (int axis = 0; axis < call.inputs[index].rank(); ++axis) {
      if (is_open_axis(port, axis)) call.sizes.push_back(call.inputs[index].shape()[axis]);
    }
  }
  select(selection, is_state, call);
}

void CallChecker::select(const Selection& selection, const std::vector<bool>& is_state,
                         Call& call) const {
  const std::vector<Port>& ports = source_.outputs();
  const auto want = [&](int number) {
    call.want({number, std::ranges::count(selection.last_position, ports[number].name) > 0});
  };
  call.wanted.clear();
  for (const std::string& name : selection.outputs) {
    const auto number = output_numbers_.find(name);
    if (number == output_numbers_.end()) no_such_port("output", name, ports);
    want(number->second);
  }
  for (int number = 0; selection.outputs.empty() && number < std::ssize(ports); ++number) {
    if (is_state.empty() || !is_state[number]) want(number);
  }
  for (const std::string& name : selection.last_position) {
    const auto is_it = [&](const Wanted& wanted) { return ports[wanted.output].name == name; };
    if (std::ranges::none_of(call.wanted, is_it)) {
      fail("the last position of ", quote(name),
           " is asked for, which is not one of this run's outputs");
    }
  }
}

}  // namespace infer
