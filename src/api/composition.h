#pragma once

#include "api/term.h"

namespace infer {

struct DeclaredOutput {
  Port port;
  Lazy value;
};

using DeclaredOutputs = std::vector<DeclaredOutput>;

/// With the type and the shape that the value is known to have, if it is a port of a model.
DeclaredOutput declare(const std::string& name, const Lazy& value);

/// A model of terms. With `data`, their tensors become inputs rather than constants, and go there.
Model model_of(DeclaredOutputs outputs, NamedTensors* data = nullptr);

/// The source of every model that is not read from a file: terms, in an order of evaluation.
///
/// Its tensors are its ports, and the tensors of the models that it calls.
class Composition final : public NamedSource {
 public:
  Composition(DeclaredOutputs outputs, NamedTensors* data);

  /// The models that it calls, with the largest first.
  const std::vector<const Model*>& models() const { return models_; }

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return outputs_; }
  const Metadata& metadata() const override { return metadata_; }
  std::vector<std::string_view> node_names() const override;
  std::vector<std::optional<int>> growing_axes(std::span<const StateLink> links) const override;
  Values build(Graph& graph, Inputs inputs, std::span<const int> wanted) const override;
  Values build_named(Graph& graph, Inputs inputs, NamedValues& names) const override;

  Names tensor_names() const override;
  Names needs(const Names& given, const Names& wanted) const override;
  Values build_between(Graph& graph, const NamedValues& given, const Names& wanted,
                       NamedValues* names) const override;

 private:
  struct Step {
    const Term* term;
    std::vector<int> operands = {};
    std::optional<std::string> input = {};  ///< Its name, if it is one.
    bool is_watched = false;
  };
  /// A step, or a tensor within the model that it calls.
  struct Address {
    int step;
    std::optional<std::string> inner = {};
  };
  /// What one build asks of a step.
  struct Demand {
    bool is_needed = false;
    std::optional<size_t> given;                ///< Which of the given tensors stands in for it.
    std::map<std::string, size_t> inner_given;  ///< The same for the tensors within it.
    Names wanted;                               ///< Of its results, if it has several.
  };
  struct Trace {
    std::vector<Demand> demands;  ///< By step.
    std::vector<Address> results;
    Names starts;  ///< As `needs` returns them.
  };
  class Builder;

  void add_steps();
  void add_input(int step, const Port& port);
  void describe_models();
  Address address_of(const std::string& name, bool is_fed) const;
  Trace trace(const Names& given, const Names& wanted) const;
  void trace_call(int step, const Names& given, Trace& trace) const;
  Values build_ports(Graph& graph, Inputs inputs, std::span<const int> wanted,
                     NamedValues* names) const;

  DeclaredOutputs declared_;  // They keep the terms alive.
  std::vector<Step> steps_;
  std::vector<int> order_;
  std::map<std::string, int> input_steps_;
  std::map<std::string, int> output_steps_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<const Model*> models_;
  Metadata metadata_;
};

}  // namespace infer
