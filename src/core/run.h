#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "infer/tensor.h"

namespace infer {

class Source;

/// What random numbers are made from. Drawing them changes neither part, so a call that starts over
/// on another plan draws the same ones.
struct Entropy {
  std::uint64_t seed = 0;
  std::uint64_t moment = 0;  ///< Another for each run, and for each turn of a loop.
};

/// The run in progress, as impure operators see it through `Job::run`.
class Run {
 public:
  virtual ~Run() = default;

  /// Computes all the outputs of a loop's body, on plans of its own, from contiguous inputs of any
  /// type. `turn` is a random number for this loop and iteration.
  virtual void run_body(const std::shared_ptr<const Source>& body, std::uint64_t turn,
                        std::span<const Tensor> inputs, std::vector<Tensor>& outputs) = 0;

  Entropy entropy;
};

}  // namespace infer
