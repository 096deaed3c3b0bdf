#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "infer/model.h"
#include "infer/tensor.h"

namespace infer {

struct RunOptions {
  /// The outputs to compute, in this order. Empty means all of them.
  std::vector<std::string> outputs = {};
  /// Contiguous tensors to write outputs into, by name. They may not overlap an input.
  NamedTensors into = {};
  std::optional<std::chrono::duration<double>> timeout = {};
};

/// The working memory for running a model. It is cheap, and serves one thread at a time.
class Context {
 public:
  explicit Context(const Model& model);
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// Runs the model. The outputs own their memory, and outlive the context and the model.
  NamedTensors run(const NamedTensors& inputs, const RunOptions& options = {});

  /// Random operators draw fresh values on each run. After this, the runs that follow draw the same
  /// values whenever the seed is the same.
  void set_seed(std::uint64_t seed);

  /// Frees the working memory, which otherwise keeps the size of the largest run so far.
  void release_memory();

  /// Makes the run in progress, if any, throw. Any thread may call this.
  void cancel();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace infer
