#include "loaders/onnx/operator_table.h"

namespace infer::onnx {
namespace {

/// Only the branch that is taken is built, so the two may differ in any way. A guard sends a call
/// that takes the other one to another plan.
Values if_(Importer& in) {
  const std::vector<double> condition = pinned_numbers(in.input(0));
  if (condition.size() != 1) fail("the condition must be one value, not ", in.input(0).fact());
  return in.inline_graph(condition[0] != 0 ? "then_branch" : "else_branch", {});
}

Values identity(Importer& in) { return {in.input(0)}; }

}  // namespace

Operators control_operators() {
  return {
      {"Identity", 1, identity},
      {"If", 1, if_},
  };
}

}  // namespace infer::onnx
