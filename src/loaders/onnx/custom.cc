#include "loaders/onnx/custom.h"

#include <algorithm>

#include "loaders/onnx/program.h"
#include "ops/containers.h"

namespace infer::onnx {
namespace {

/// The sizes that the names in an operator's ports stand for.
template <class Size>
using NamedSizes = std::map<std::string, Size>;

bool is_equal(int64_t a, int64_t b) { return a == b; }
bool is_equal(Dim a, Dim b) { return ask_equal(a, b); }

/// Throws if a value or a tensor does not fit its port. Otherwise learns the port's names.
template <class Array, class Size>
void match(const Port& port, const Array& array, std::string_view kind, size_t index,
           NamedSizes<Size>& sizes) {
  if (port.is_optional && array.dtype() == DType::None) return;
  const auto fits = [&](const Dimension& axis, Size size) {
    if (axis.size) return is_equal(size, Size(*axis.size));
    return axis.name.empty() || is_equal(size, sizes.emplace(axis.name, size).first->second);
  };
  if (array.dtype() != port.dtype ||
      (port.shape && !std::ranges::equal(*port.shape, array.shape(), fits))) {
    fail(kind, " ", index, " is ", array.dtype(), " ", array.shape(),
         ", but the operator declares ", declared_type(port), ", ", declared_shape(port));
  }
}

template <class Size, class Array>
NamedSizes<Size> match_inputs(const CustomOperator& custom, std::span<const Array> inputs) {
  NamedSizes<Size> sizes;
  for (size_t index = 0; index < custom.inputs.size(); ++index) {
    match(custom.inputs[index], inputs[index], "input", index, sizes);
  }
  return sizes;
}

/// Its results are the items of a sequence, since their shapes may depend on data.
struct Custom {
  static constexpr std::string_view kName = "Custom";
  static constexpr bool kIsImpure = true;
  auto fields() const { return std::tie(definition, attributes, results); }
  Facts infer(Inputs /*inputs*/) const { return {{DType::Sequence, {results}}}; }

  void evaluate(const Evaluation& call) const {
    NamedSizes<int64_t> sizes = match_inputs<int64_t>(*definition, call.inputs);
    const std::vector<Tensor> outputs = definition->compute(call.inputs, *attributes);
    if (std::ssize(outputs) < results) {
      fail("it returned ", outputs.size(), " tensors, but the node has ", results, " outputs");
    }
    for (int index = 0; index < results; ++index) {
      if (index < std::ssize(definition->outputs)) {
        match(definition->outputs[index], outputs[index], "output", index, sizes);
      }
      call.outputs[0].mutable_items()[index] =
          outputs[index].clone();  // It may be a view of an input.
    }
  }

  std::shared_ptr<const CustomOperator> definition;
  std::shared_ptr<const CustomAttributes> attributes;
  int results;
};

CustomAttributes attributes_of(Importer& in) {
  CustomAttributes attributes;
  for (const auto& [name, attribute] : in.node().attributes) {
    const auto convert = [&]<class T>(const T& value) -> CustomAttribute {
      if constexpr (std::is_same_v<T, Tensor>) {
        return in.program().constant(value).values().clone();
      } else if constexpr (std::is_constructible_v<CustomAttribute, T>) {
        return value;
      } else {
        unsupported("a custom operator cannot take a graph or a type, as ", quote(name), " is");
      }
    };
    attributes.emplace(name, std::visit(convert, attribute));
  }
  return attributes;
}

/// Nothing, if the port leaves some of it to be measured.
std::optional<Dims> known_shape(const Port& port, const NamedSizes<Dim>& sizes) {
  if (!port.shape || port.is_optional) return std::nullopt;
  Dims shape;
  for (const auto& [size, name] : *port.shape) {
    if (!size && !sizes.contains(name)) return std::nullopt;
    shape.push_back(size ? Dim(*size) : sizes.at(name));
  }
  return shape;
}

}  // namespace

Values lower_custom(Importer& in, const CustomOperator& custom) {
  Values inputs;
  for (int index = 0; index < std::max<int>(in.input_count(), std::ssize(custom.inputs)); ++index) {
    inputs.push_back(in.optional_input(index) ? in.input(index) : none(in.graph()));
  }
  const NamedSizes<Dim> sizes = match_inputs<Dim>(custom, Inputs(inputs));
  const Custom op{{in.program().shared_from_this(), &custom},
                  std::make_shared<CustomAttributes>(attributes_of(in)),
                  in.output_count()};
  const Value results = in.graph().wire(op, inputs)[0];
  Values outputs;
  for (int index = 0; index < in.output_count(); ++index) {
    const auto shape = index < std::ssize(custom.outputs)
                           ? known_shape(custom.outputs[index], sizes)
                           : std::nullopt;
    if (!shape) return unpack(results);
    outputs.push_back(wire(Unpack{index, custom.outputs[index].dtype, *shape}, {results}));
  }
  return outputs;
}

}  // namespace infer::onnx
