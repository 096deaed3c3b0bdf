#pragma once

#include <optional>
#include <string_view>

#include "core/graph.h"
#include "loaders/onnx/document.h"

namespace infer::onnx {

class Program;
class Scope;

/// What is wrong with an attribute, whatever the node's inputs are.
struct AttributeError : Error {
  AttributeError(std::string_view name, std::string_view complaint, Kind kind = Kind::Invalid)
      : Error(cat("the attribute ", quote(name), " ", complaint), kind) {}
};

/// A graph attribute that can be wired later, and into another graph: the body of a loop.
struct Subgraph {
  std::shared_ptr<const Program> program;
  const GraphDef* definition;
};

using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;
using NamedAttributes = decltype(NodeDef::attributes);

/// One ONNX node, as the function that lowers it sees it. Whatever is missing or of the wrong kind
/// throws, so that function can read like the operator's definition.
class Importer {
 public:
  Importer(Scope& scope, const NodeDef& node, Values inputs);

  Graph& graph() const;
  const Program& program() const;
  const NodeDef& node() const { return node_; }
  /// The version of the node's own domain.
  int64_t opset() const { return node_.opset; }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  Value input(int index) const;
  /// Null if the node leaves it out.
  Value optional_input(int index) const { return index < input_count() ? inputs_[index] : Value(); }
  /// All of a variadic operator's inputs, of which there is at least one.
  Values inputs() const;
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool wants_output(int index) const {
    return index < output_count() && !node_.outputs[index].empty();
  }

  /// `T` is one of the alternatives of `Attribute`.
  template <class T>
  std::optional<T> find(std::string_view name) const {
    const T* value = typed_attribute<T>(name);
    return value ? std::optional(*value) : std::nullopt;
  }
  template <class T>
  T get(std::string_view name) const {
    if (auto value = find<T>(name)) return *std::move(value);
    throw AttributeError(name, "is missing");
  }
  bool has(std::string_view name) const { return find_attribute(node_, name) != nullptr; }
  /// A list, which may be long, where it lies. It is empty if the attribute is absent.
  template <class T>
  std::span<const T> list(std::string_view name) const {
    const auto* values = typed_attribute<std::vector<T>>(name);
    return values ? *values : std::span<const T>();
  }
  int64_t integer(std::string_view name, int64_t fallback) const {
    return find<int64_t>(name).value_or(fallback);
  }
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback) != 0;
  }
  double number(std::string_view name, float fallback) const {
    return find<float>(name).value_or(fallback);
  }
  /// An axis of the first input, counted from the front.
  int axis(std::string_view name, int64_t fallback) const;
  /// An attribute that holds one of ONNX's type numbers.
  std::optional<DType> dtype(std::string_view name) const;
  /// A tensor attribute, as a constant. Null if it is absent.
  Value tensor(std::string_view name) const;

  /// What a string attribute stands for. The first option is the default.
  template <class T>
  T choice(std::string_view name,
           std::initializer_list<std::pair<std::string_view, T>> options) const {
    const auto text = find<std::string>(name);
    for (const auto& [spelling, meaning] : options) {
      if (!text || *text == spelling) return meaning;
    }
    throw AttributeError(name, cat("cannot be ", quote(*text)), Error::Kind::Unsupported);
  }

  /// Integers that were an attribute in old opsets, and are an input in new ones.
  std::optional<Dims> dims(std::string_view name, int index) const;
  /// The same for integers that must be constants, such as axes.
  std::optional<Ints> integers(std::string_view name, int index) const;
  /// The same for axes of the first input, which come back counted from the front.
  std::optional<std::vector<int>> axes(std::string_view name, int index) const;

  /// Wires a graph attribute into this graph, and returns its outputs.
  Values inline_graph(std::string_view name, Inputs arguments) const;
  Subgraph subgraph(std::string_view name) const;
  /// The values of this graph that a subgraph reads.
  Values captures(const Subgraph& subgraph) const;
  /// A number that tells this node from the others of its graph, and is the same in every build.
  std::uint64_t identity() const;

  /// Lowers a standard operator on these inputs, with the node's attributes or else with these.
  Values lower_as(std::string_view type, Values inputs,
                  std::optional<NamedAttributes> attributes = {}) const;

  Value constant(const Tensor& values) const { return graph().add_constant(values); }
  template <class T>
  Value vector(const std::vector<T>& values) const {
    return constant(Tensor::copy(values, {std::ssize(values)}));
  }

 private:
  template <class T>
  const T* typed_attribute(std::string_view name) const {
    const Attribute* attribute = find_attribute(node_, name);
    const T* value = std::get_if<T>(attribute);
    if (attribute && !value) throw AttributeError(name, "has the wrong type");
    return value;
  }

  Scope& scope_;
  const NodeDef& node_;
  Values inputs_;
};

/// The numbers in a small tensor that decides a shape or a setting.
std::vector<double> pinned_numbers(Value value);
/// The one integer in a tensor that decides a size or a setting.
Dim measure_one(Value value);

}  // namespace infer::onnx
