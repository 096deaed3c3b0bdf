#include "runtime/state_ports.h"

#include <algorithm>
#include <array>

namespace infer {
namespace {

/// How the name of an output differs from that of its input.
struct Spelling {
  std::string_view output;
  std::string_view input;
};

constexpr std::array kPrefixes{Spelling{"present", "past_key_values"}, Spelling{"present", "past"},
                               Spelling{"new_", ""}, Spelling{"next_", ""}};
constexpr std::array kSuffixes{Spelling{"N", ""}, Spelling{"n", ""}, Spelling{"_out", "_in"},
                               Spelling{"_out", ""}};

std::vector<std::string> likely_inputs(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& [output, input] : kPrefixes) {
    if (name.starts_with(output)) names.push_back(cat(input, name.substr(output.size())));
  }
  for (const auto& [output, input] : kSuffixes) {
    if (name.ends_with(output)) {
      names.push_back(cat(name.substr(0, name.size() - output.size()), input));
    }
  }
  return names;
}

std::vector<int> open_axes(const Port& port) {
  std::vector<int> axes;
  for (int axis = 0; port.shape && axis < std::ssize(*port.shape); ++axis) {
    if (!(*port.shape)[axis].size) axes.push_back(axis);
  }
  return axes;
}

/// The size that the run gives to the first open axis that `fits(axis, name)`.
template <class Fits>
std::optional<int64_t> given_size(std::span<const Port> ports, const NamedTensors& given,
                                  const Fits& fits) {
  for (const Port& port : ports) {
    const Tensor* const tensor = given.find(port.name);
    for (const int axis : open_axes(port)) {
      if (tensor && axis < tensor->rank() && fits(axis, (*port.shape)[axis].name)) {
        return tensor->shape()[axis];
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<StateLink> usual_links(const Source& source) {
  std::map<std::string_view, const Port*> unlinked;
  for (const Port& input : source.inputs()) unlinked.emplace(input.name, &input);
  std::vector<StateLink> links;
  for (const Port& output : source.outputs()) {
    for (const std::string& name : likely_inputs(output.name)) {
      if (!unlinked.contains(name) || unlinked.at(name)->dtype != output.dtype) continue;
      unlinked.erase(name);
      links.push_back({output.name, name});
      break;
    }
  }
  return links;
}

std::optional<int> growing_axis(const Port& state, std::span<const Port> others) {
  const std::vector<int> axes = open_axes(state);
  if (axes.empty()) return std::nullopt;
  const std::string& name = (*state.shape)[axes.back()].name;
  const auto mentions = [&](std::string_view word) {
    return cat(state.name, ' ', name).find(word) != std::string::npos;
  };
  const auto has_such_an_axis = [&](const Port& other) {
    return other.shape && std::ranges::count(*other.shape, name, &Dimension::name) > 0;
  };
  // It is the batch, or the positions of an encoder.
  const bool is_set_by_inputs =
      name.empty() ? axes.size() == 1 : std::ranges::any_of(others, has_such_an_axis);
  if (is_set_by_inputs || mentions("batch") || mentions("encoder") || mentions("cross")) {
    return std::nullopt;
  }
  return axes.back();
}

Shape first_shape(const Port& state, std::optional<int> growing_axis, std::span<const Port> others,
                  const NamedTensors& given) {
  if (!state.shape) {
    fail("the model declares no shape for the state ", quote(state.name), ", so it must be set");
  }
  Shape shape;
  for (const Dimension& axis : *state.shape) shape.push_back(axis.size.value_or(0));
  std::vector<int> axes = open_axes(state);
  std::erase(axes, growing_axis);
  if (axes.empty()) return shape;
  const std::string& batch = (*state.shape)[axes[0]].name;
  const auto is_named_so = [&](int, const std::string& name) {
    return !name.empty() && name == batch;
  };
  const auto is_first = [](int axis, const std::string&) { return axis == 0; };
  shape[axes[0]] = given_size(others, given, is_named_so)
                       .value_or(given_size(others, given, is_first).value_or(1));
  return shape;
}

}  // namespace infer
