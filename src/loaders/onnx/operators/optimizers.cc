#include "loaders/onnx/operator_table.h"
#include "ops/elementwise.h"
#include "ops/views.h"

// One step of training, for any number of weights.
namespace infer::onnx {
namespace {

constexpr std::string_view kTraining = "ai.onnx.preview.training";

struct Step {
  Value rate;
  Value count;  ///< Of the steps before this one.
  Value weight;
  Value gradient;  ///< With that of the weight's own penalty.
  Values state;

  Value unless_first(Value later, Value first) const {
    return where(apply(Fn::LessOrEqual, count, 0), first, later);
  }
};

/// After the rate and the count come all the weights, all the gradients, and so on for each of the
/// `kStates`. The outputs are the new weights and states, likewise.
template <int kStates, Values (*kUpdate)(const Importer&, const Step&)>
Values optimizer(Importer& in) {
  const int weights = in.output_count() / (1 + kStates);
  if (in.input_count() != 2 + weights * (2 + kStates)) fail("its inputs do not fit its outputs");
  Values outputs(in.output_count());
  for (int i = 0; i < weights; ++i) {
    const auto part = [&](int kind) { return in.input(2 + kind * weights + i); };
    const auto number = [&](int index) {
      return cast(reshape(in.input(index), {}), part(0).dtype());
    };
    Step step{number(0), number(1), part(0), part(1) + part(0) * in.number("norm_coefficient", 0)};
    for (int state = 0; state < kStates; ++state) step.state.push_back(part(2 + state));
    const Values updated = kUpdate(in, step);
    for (int kind = 0; kind <= kStates; ++kind) outputs[kind * weights + i] = updated[kind];
  }
  return outputs;
}

Values adagrad(const Importer& in, const Step& step) {
  const Value rate = step.rate / (step.count * in.number("decay_factor", 0) + 1);
  const Value squares = step.state[0] + step.gradient * step.gradient;
  return {step.weight - rate * step.gradient / (sqrt(squares) + in.number("epsilon", 1e-6F)),
          squares};
}

Values adam(const Importer& in, const Step& step) {
  const double alpha = in.number("alpha", 0.9F);
  const double beta = in.number("beta", 0.999F);
  const Value mean = step.state[0] * alpha + step.gradient * (1 - alpha);
  const Value squares = step.state[1] * beta + step.gradient * step.gradient * (1 - beta);
  const auto share_seen = [&](double decay) {
    return 1 - apply(Fn::Pow, {scalar_like(step.count, decay), step.count});
  };
  const Value rate =
      step.unless_first(step.rate * sqrt(share_seen(beta)) / share_seen(alpha), step.rate);
  const Value weight = step.weight - rate * mean / (sqrt(squares) + in.number("epsilon", 1e-6F));
  return {weight * (1 - in.number("norm_coefficient_post", 0)), mean, squares};
}

Values momentum(const Importer& in, const Step& step) {
  const double alpha = in.get<float>("alpha");
  const Value velocity = step.state[0] * alpha +
                         step.unless_first(step.gradient * in.get<float>("beta"), step.gradient);
  const bool looks_ahead = in.choice<bool>("mode", {{"standard", false}, {"nesterov", true}});
  return {step.weight - step.rate * (looks_ahead ? step.gradient + velocity * alpha : velocity),
          velocity};
}

}  // namespace

Operators optimizer_operators() {
  return {
      {"Adagrad", 1, optimizer<1, adagrad>, kTraining},
      {"Adam", 1, optimizer<2, adam>, kTraining},
      {"Momentum", 1, optimizer<1, momentum>, kTraining},
  };
}

}  // namespace infer::onnx
