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
  /// The outputs to compute, in this order. Empty means all that are not state.
  std::vector<std::string> outputs = {};
  /// Contiguous tensors to write outputs into, by name. They may not overlap an input.
  NamedTensors into = {};
  std::optional<std::chrono::duration<double>> timeout = {};
  /// Outputs of which only the last position is needed, such as "logits". Their last axis but one
  /// gets the size 1, and the work for the other positions is left out.
  std::vector<std::string> last_position = {};
  /// Outputs to leave on the model's device, where a later run can take them as inputs.
  std::vector<std::string> on_device = {};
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
  /// As `Model::prepare`, for this context's next run: with its state, and with these options.
  void prepare(const InputShapes& shapes, const RunOptions& options = {});
  /// As those of `Model`, for the run that `prepare` names.
  bool is_cached(const InputShapes& shapes, const RunOptions& options = {});
  bool evict(const InputShapes& shapes, const RunOptions& options = {});

  /// Ties outputs to inputs. From now on the context feeds those inputs itself, starting from empty
  /// or zero, and a run that fails leaves them as they were. Any earlier state is dropped.
  void keep_state(const std::vector<StateLink>& links);
  /// The same for `Model::usual_state`. Throws if there is none.
  void keep_state();
  /// The links, each with the axis along which it grows.
  std::vector<StateLink> state_links() const;

  /// Copies of the state, by the names of its inputs. It has none until it is run or set.
  NamedTensors state() const;
  /// Replaces some of the state with copies of these.
  void set_state(const NamedTensors& tensors);
  void reset_state();
  /// The positions in the state that grows, such as the tokens in a decoder's cache. Throws if none
  /// does.
  std::int64_t state_length() const;
  /// Cuts the state that grows back to this length, and leaves the rest as it is.
  void truncate_state(std::int64_t length);
  /// A new context with a copy of the state.
  Context fork() const;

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
