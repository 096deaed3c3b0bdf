#pragma once

// Graphs for tests, written on the engine's own operators:
//
//     const auto layer = [](Inputs x) { return matmul(x[0], weight(x[0], {70, 33})) + x[1]; };
//     expect_kernels_match_reference(layer, {random_floats({5, 70}), random_floats({33})});

#include <functional>
#include <set>

#include "backends/device.h"
#include "core/graph.h"
#include "support/tensors.h"

namespace infer {
class Binding;
class Engine;
class Executor;
struct Plan;
}  // namespace infer

namespace infer::test {

/// Wires a graph's outputs to its inputs. It is called once for each plan.
class Wiring {
 public:
  /// From a function of `Inputs` that returns a `Value` or `Values`.
  template <std::invocable<Inputs> Function>
  Wiring(Function function)
      : wire_([function = std::move(function)](Inputs x) { return Values{function(x)}; }) {}

  Values operator()(Inputs inputs) const { return wire_(inputs); }

 private:
  std::function<Values(Inputs)> wire_;
};

/// A constant in the graph of `neighbour`.
Value constant(Value neighbour, const Tensor& values);
/// A constant of `random_floats`.
Value weight(Value neighbour, const Shape& shape, unsigned seed = 100);

/// The outputs by the reference interpreter, with no rewrite and no kernel.
Tensors reference(const Wiring& wiring, const Tensors& inputs);

struct RunnerOptions {
  bool optimize = true;
  int threads = 1;
  std::unique_ptr<Backend> device = {};  ///< In place of the CPU.
  size_t cache_limit = 0;
};

/// An engine and a context for one wiring, with every axis of every input left open.
class Runner {
 public:
  /// The examples give the number of inputs and their types.
  Runner(const Wiring& wiring, const Tensors& examples, RunnerOptions options = {});
  ~Runner();

  Tensors run(const Tensors& inputs);

  Engine& engine() const { return *engine_; }

  // These describe the last run.
  const Binding& first_stage() const;
  const Plan& plan() const;
  std::vector<std::string> steps() const;    ///< The operator of each step that is not hoisted.
  std::vector<std::string> kernels() const;  ///< The kernel of each.
  std::vector<std::string> patches() const;
  std::set<std::string> declined() const;

 private:
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace infer::test
