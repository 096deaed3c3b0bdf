#include "loaders/onnx/importer.h"

#include <algorithm>

#include "core/measure.h"
#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/scope.h"
#include "loaders/onnx/tensor_proto.h"
#include "ops/checks.h"

namespace infer::onnx {

Importer::Importer(Scope& scope, const NodeDef& node, Values inputs)
    : scope_(scope), node_(node), inputs_(std::move(inputs)) {}

Graph& Importer::graph() const { return scope_.graph(); }
const Program& Importer::program() const { return scope_.program(); }

Value Importer::input(int index) const {
  if (const Value value = optional_input(index)) return value;
  fail("input ", index, " is missing");
}

Values Importer::inputs() const {
  for (int index = 0; index < std::max(input_count(), 1); ++index) input(index);
  return inputs_;
}

int Importer::axis(std::string_view name, int64_t fallback) const {
  return normalize_axis(integer(name, fallback), input(0).rank());
}

std::optional<DType> Importer::dtype(std::string_view name) const {
  const auto number = find<int64_t>(name);
  try {
    return number ? std::optional(dtype_from_code(*number)) : std::nullopt;
  } catch (const Error& error) {
    throw AttributeError(name, cat("cannot be ", *number, ": ", error.what()), error.kind());
  }
}

Value Importer::tensor(std::string_view name) const {
  if (!find<Tensor>(name)) return {};
  return graph().add_constant(
      scope_.program().constant(std::get<Tensor>(*find_attribute(node_, name))));
}

std::optional<Dims> Importer::dims(std::string_view name, int index) const {
  if (const Value value = optional_input(index)) return measure(value);
  const auto values = find<Ints>(name);
  return values ? std::optional(to_dims(*values)) : std::nullopt;
}

std::optional<Ints> Importer::integers(std::string_view name, int index) const {
  const auto elements = dims(name, index);
  if (!elements) return std::nullopt;
  Ints values(elements->size());
  std::ranges::transform(*elements, values.begin(), ask_value);
  return values;
}

std::optional<std::vector<int>> Importer::axes(std::string_view name, int index) const {
  // Pinning takes a time that is quadratic in the elements, so too many are refused first.
  if (const Value list = optional_input(index); list && list.rank() > 0) {
    if (ask_less(limits::kRank, product(list.shape()))) fail("there are too many axes in ", name);
  }
  const auto given = integers(name, index);
  if (!given) return std::nullopt;
  std::vector<int> axes;
  for (const int64_t axis : *given) axes.push_back(normalize_axis(axis, input(0).rank()));
  return axes;
}

Values Importer::inline_graph(std::string_view name, Inputs arguments) const {
  return scope_.inline_graph(*get<std::shared_ptr<GraphDef>>(name), arguments);
}

Values Importer::lower_as(std::string_view type, Values inputs,
                          std::optional<NamedAttributes> attributes) const {
  const Opsets& opsets = program().document().opsets;
  if (!opsets.contains("")) fail("the model imports no standard opset");
  const NodeDef node{.outputs = {node_.name},
                     .attributes = std::move(attributes).value_or(node_.attributes),
                     .opset = opsets.at("")};
  Importer standard(scope_, node, std::move(inputs));
  return find_operator("", type)->lower(standard);
}

Dim measure_one(Value value) {
  if (product(value.shape()) != 1) fail("one integer was expected, not ", value.fact());
  return measure(value)[0];
}

Subgraph Importer::subgraph(std::string_view name) const {
  return {scope_.program().shared_from_this(), get<std::shared_ptr<GraphDef>>(name).get()};
}

Values Importer::captures(const Subgraph& subgraph) const {
  Values values;
  for (const std::string_view name : subgraph.program->captures(*subgraph.definition)) {
    values.push_back(scope_.look_up(name));
  }
  graph().set_name(name_of(node_));
  return values;
}

std::uint64_t Importer::identity() const {
  return std::hash<std::string>{}(join(node_.outputs, ","));
}

std::vector<double> pinned_numbers(Value value) {
  const Tensor numbers = pin(value).cast(DType::F64);
  return {numbers.values<double>().begin(), numbers.values<double>().end()};
}

}  // namespace infer::onnx
