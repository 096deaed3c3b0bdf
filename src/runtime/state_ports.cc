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
constexpr std::array kSuffixes{Spelling{"N", ""}, Spelling{"n", ""}, Spelling{"_out", "_in"}};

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

std::optional<InputAxis> namesake(const Call& call, const std::vector<bool>& is_state,
                                  const Dimension& axis) {
  const std::vector<Port>& ports = call.source->inputs();
  for (int input = 0; !axis.name.empty() && input < std::ssize(ports); ++input) {
    const auto& shape = ports[input].shape;
    if (is_state[input] || !call.has_input(input) || !shape) continue;
    const auto found = std::ranges::find(*shape, axis.name, &Dimension::name) - shape->begin();
    if (found < call.inputs[input].rank()) return InputAxis{input, static_cast<int>(found)};
  }
  return std::nullopt;
}

}  // namespace infer
