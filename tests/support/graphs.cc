#include "support/graphs.h"

#include "backends/registry.h"
#include "core/graph_ops.h"
#include "core/interpreter.h"
#include "core/source.h"
#include "core/symbols.h"
#include "runtime/executor.h"

namespace infer::test {
namespace {

/// The wiring on inputs of fixed sizes.
struct FixedGraph {
  FixedGraph(const Wiring& wiring, const Tensors& inputs, const Shape& measured = {}) {
    graph.occasion = {inputs, measured};
    Values sources;
    for (const Tensor& input : inputs) {
      sources.push_back(graph.add_input(static_cast<int>(sources.size()),
                                        {input.dtype(), to_dims(input.shape())}));
    }
    outputs = wiring(sources);
  }

  Symbols symbols;
  WeightStore weights;
  Graph graph{symbols, weights};
  Values outputs;
};

class WiredSource final : public Source {
 public:
  WiredSource(Wiring wiring, const Tensors& examples) : wiring_(std::move(wiring)) {
    for (const Tensor& input : examples) {
      inputs_.push_back({.name = cat(inputs_.size()), .dtype = input.dtype(), .has_default = true});
    }
    const FixedGraph example(wiring_, examples);
    for (const Value& output : example.outputs) {
      outputs_.push_back({cat(outputs_.size()), output.dtype()});
    }
  }

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return outputs_; }
  const Metadata& metadata() const override { return metadata_; }
  Values build(Graph& /*graph*/, Inputs inputs, std::span<const int> /*wanted*/) const override {
    // A run may leave out the last inputs, for the wiring to put its defaults in their place.
    return wiring_({inputs.begin(), std::ranges::find(inputs, Value())});
  }

 private:
  Wiring wiring_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Metadata metadata_;
};

NamedTensors numbered(const Tensors& tensors) {
  NamedTensors named;
  for (const Tensor& tensor : tensors) named.set(cat(named.size()), tensor);
  return named;
}

template <class Describe>
std::vector<std::string> describe_steps(const Plan& plan, const Describe& describe) {
  std::vector<std::string> words;
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) words.emplace_back(describe(step));
  }
  return words;
}

}  // namespace

Value constant(Value neighbour, const Tensor& values) {
  return neighbour.graph().add_constant(values.clone());
}

Value weight(Value neighbour, const Shape& shape, unsigned seed) {
  return neighbour.graph().add_constant(random_floats(shape, seed));
}

Tensors reference(const Wiring& wiring, const Tensors& inputs) {
  // Where the builder guesses a size, it is measured and the graph is built again.
  for (Shape measured;;) {
    const FixedGraph fixed(wiring, inputs, measured);
    if (!fixed.graph.first_guess) return interpret(fixed.outputs, inputs, fixed.symbols.hints());
    for (const Node* root : fixed.graph.roots()) {
      if (root->op.as<Measure>()->first_symbol != std::ssize(measured)) continue;
      Measure::read(interpret(root->inputs, inputs, fixed.symbols.hints())[0], measured);
      break;
    }
  }
}

Runner::Runner(const Wiring& wiring, const Tensors& examples, RunnerOptions options)
    : engine_(std::make_unique<Engine>(
          options.device ? std::move(options.device) : open_device("cpu", options.threads), 0,
          options.optimize,
          [&](WeightStore&) { return std::make_unique<WiredSource>(wiring, examples); },
          options.cache_limit)),
      executor_(std::make_unique<Executor>(*engine_)) {}

Runner::~Runner() = default;

Tensors Runner::run(const Tensors& inputs) {
  Tensors results;
  for (const auto& [name, tensor] : executor_->run(numbered(inputs), {}, {})) {
    results.push_back(tensor);
  }
  return results;
}

const Binding& Runner::first_stage() const { return *executor_->bindings().front(); }
const Plan& Runner::plan() const { return first_stage().plan(); }

std::vector<std::string> Runner::steps() const {
  return describe_steps(plan(), [](const Step& step) { return step.op; });
}

std::vector<std::string> Runner::kernels() const {
  return describe_steps(plan(), [](const Step& step) { return step.kernel->name(); });
}

std::vector<std::string> Runner::patches() const { return plan().log.patches; }
std::set<std::string> Runner::declined() const { return plan().log.declined; }

}  // namespace infer::test
