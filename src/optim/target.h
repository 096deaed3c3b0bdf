#pragma once

#include "optim/rule.h"

namespace infer {

/// What the optimizer knows of a device.
class Target {
 public:
  virtual ~Target() = default;

  /// Whether there is a kernel for this operator on inputs with these facts. A composite that is
  /// refused is decomposed, and a primitive that is refused runs on the reference evaluator.
  virtual bool accepts(const Op& op, Inputs inputs) const = 0;

  /// Rewrites into the forms that the kernels want, such as a convolution between transposes.
  /// ChangeAxes runs next, and spreads such a preference through the graph.
  virtual Rules preferences() const = 0;

  /// Fusions of its own, which run last, alongside those of element-wise work.
  virtual Rules fusions() const { return {}; }
};

}  // namespace infer
