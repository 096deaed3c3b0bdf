#pragma once

#include "runtime/plan.h"

namespace infer {

/// The operands of a step, once the symbols have values.
class SizedOperands {
 public:
  SizedOperands(const Plan& plan, const Step& step, Sizes sizes);
  SizedOperands(const SizedOperands&) = delete;
  SizedOperands& operator=(const SizedOperands&) = delete;

  /// For any step whose operands are laid out alike. The sizes must outlive the launch.
  Launch bind(const Step& step) const;

 private:
  std::vector<Strided> inputs_;
  std::vector<Shape> outputs_;
  BoundOperands operands_;
};

/// `addresses` are those of the inputs, and then of the outputs.
void run_step(const Step& step, const Launch& launch, std::span<const Address> addresses,
              Address scratch);

}  // namespace infer
