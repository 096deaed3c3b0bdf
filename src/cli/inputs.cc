#include "inputs.h"

#include <algorithm>
#include <format>
#include <set>

#include "files/input_files.h"
#include "generate.h"
#include "infer/error.h"
#include "infer/tensor_file.h"
#include "words.h"

namespace infer::cli {
namespace {

using Ports = std::vector<Port>;

/// Exporters name some dimensions as sums, such as "past_sequence_length + 1".
std::vector<std::string> terms_of(const std::string& dimension) { return split(dimension, '+'); }

void require_known_names(const InputOptions& options, const Ports& ports) {
  std::set<std::string> known;
  for (const Port& port : ports) {
    for (const Dimension& dimension : port.shape.value_or(std::vector<Dimension>())) {
      if (dimension.name.empty()) continue;
      known.insert(dimension.name);
      for (const std::string& term : terms_of(dimension.name)) {
        if (!parse_size(term)) known.insert(term);
      }
    }
  }
  for (const auto& [name, size] : options.dims) {
    if (known.contains(name)) continue;
    throw Error(std::format("no input has a dimension {}. The named dimensions are: {}",
                            quote(name), list({known.begin(), known.end()})));
  }
  for (const auto& [name, shape] : options.shapes) find_input(ports, name);
}

/// Chooses the sizes of open dimensions: as `--dim` says, else as other inputs have them, else
/// as their names suggest.
class Sizer {
 public:
  explicit Sizer(std::map<std::string, std::int64_t> dims) : sizes_(std::move(dims)) {}

  void learn(const Port& port, const Shape& shape) {
    if (!port.shape || port.shape->size() != shape.size()) return;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::string& name = (*port.shape)[axis].name;
      if (!name.empty()) sizes_.emplace(name, shape[axis]);
    }
  }

  Shape shape_of(const Port& port) {
    if (port.dtype == DType::Sequence && port.items[0].shape) return shape_of(port.items[0]);
    if (is_container(port.dtype)) return {1};
    if (!port.shape) {
      throw Error(std::format("input {} declares no shape. Give it with --input or --shape.",
                              quote(port.name)));
    }
    Shape shape;
    for (const auto& [size, name] : *port.shape) {
      const auto unnamed = [&] { return std::format("{}[{}]", port.name, shape.size()); };
      shape.push_back(size ? *size : name.empty() ? assume(unnamed()) : size_of(name));
    }
    return shape;
  }

  const AssumedDims& assumed() const { return assumed_; }

 private:
  std::int64_t size_of(const std::string& name) {
    if (const auto known = sizes_.find(name); known != sizes_.end()) return known->second;
    const std::vector<std::string> terms = terms_of(name);
    if (terms.size() == 1) return sizes_[name] = assume(name);
    std::int64_t sum = 0;
    for (const std::string& term : terms) {
      const auto number = parse_size(term);
      if (__builtin_add_overflow(sum, number ? *number : size_of(term), &sum)) {
        throw Error("dimension " + quote(name) + " is too large");
      }
    }
    return sum;
  }

  std::int64_t assume(const std::string& name) {
    // An image of one pixel would not get through a vision model.
    std::int64_t size = name.ends_with("channels") ? 3 : 1;
    if (name.ends_with("height") || name.ends_with("width")) size = 224;
    assumed_[size].push_back(name);
    return size;
  }

  std::map<std::string, std::int64_t> sizes_;
  AssumedDims assumed_;
};

void generate_missing(Inputs& inputs, const InputOptions& options, const Ports& ports) {
  Sizer sizer(options.dims);
  for (const auto& [name, shape] : options.shapes) {
    const Tensor* given = inputs.tensors.find(name);
    if (given != nullptr && given->shape() != shape) {
      throw Error(std::format("--shape makes input {} {}, but its file holds {}", quote(name),
                              to_string(shape), type_of(*given)));
    }
    sizer.learn(find_input(ports, name), shape);
  }
  for (const auto& [name, tensor] : inputs.tensors) {
    sizer.learn(find_input(ports, name), tensor.shape());
  }
  for (const Port& port : ports) {
    const auto asked = options.shapes.find(port.name);
    const bool has_shape = asked != options.shapes.end();
    const bool is_needed = has_shape || !(port.has_default || port.is_optional);
    if (inputs.tensors.find(port.name) != nullptr || !is_needed) continue;
    const Shape shape = has_shape ? asked->second : sizer.shape_of(port);
    inputs.tensors.set(port.name, plausible_values(port, shape));
    inputs.generated.push_back(port.name);
  }
  inputs.assumed_dims = sizer.assumed();
}

}  // namespace

std::vector<Inputs> gather_inputs(const InputOptions& options, const Ports& ports) {
  require_known_names(options, ports);
  const Inputs files = read_input_files(options, ports);
  std::vector<Inputs> sets(std::max<std::size_t>(options.data_sets.size(), 1), files);
  for (std::size_t i = 0; i < options.data_sets.size(); ++i) {
    sets[i].data_set = options.data_sets[i];
    sets[i].tensors = read_data_set_inputs(options.data_sets[i], ports);
    for (const auto& [name, tensor] : files.tensors) sets[i].tensors.set(name, tensor);
  }
  for (Inputs& inputs : sets) generate_missing(inputs, options, ports);
  return sets;
}

void forget_unused_dims(Inputs& inputs, const Ports& ports) {
  Sizer sizer({});
  for (const std::string& name : inputs.generated) {
    if (const Port& port = find_input(ports, name); port.shape) sizer.shape_of(port);
  }
  std::set<std::string> used;
  for (const auto& [size, names] : sizer.assumed()) used.insert(names.begin(), names.end());
  for (auto& [size, names] : inputs.assumed_dims) {
    std::erase_if(names, [&](const std::string& name) { return !used.contains(name); });
  }
  std::erase_if(inputs.assumed_dims, [](const auto& entry) { return entry.second.empty(); });
}

std::vector<std::string> notes_on(const Inputs& inputs) {
  Notes notes = inputs.conversions;
  if (!inputs.generated.empty()) {
    notes.push_back("generated values for " + list(inputs.generated) + "; give yours with --input");
  }
  for (const auto& [size, names] : inputs.assumed_dims) {
    notes.push_back(
        std::format("assumed size {} for {}; set sizes with --dim or --shape", size, list(names)));
  }
  return notes;
}

}  // namespace infer::cli
