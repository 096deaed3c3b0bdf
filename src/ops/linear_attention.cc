#include "ops/linear_attention.h"

#include "core/convert.h"
#include "core/job.h"
#include "ops/checks.h"

namespace infer {
namespace {

struct PlainRows {
  static void scale(const double* x, int64_t length, double factor, double* to) {
    for (int64_t i = 0; i < length; ++i) to[i] = x[i] * factor;
  }
  static void add_scaled(const double* x, int64_t length, double factor, double* to) {
    for (int64_t i = 0; i < length; ++i) to[i] += x[i] * factor;
  }
  static void poll() { poll_cancellation(); }
};

}  // namespace

Facts LinearAttention::infer(Inputs inputs) {
  const Value queries = inputs[kQueries];
  require_same_dtype(inputs);
  require_float(queries);
  const Dim batch = queries.size(0);
  const Dim steps = queries.size(1);
  const Dim heads = inputs[kKeys].size(2);
  const Dim width = inputs[kValues].size(3);
  if (!ask_equal(floor_div(queries.size(2), heads) * heads, queries.size(2))) {
    fail(queries.size(2).hint(), " heads cannot share ", heads.hint(), " key heads evenly");
  }
  require_shape(inputs[kKeys], {batch, steps, heads, queries.size(3)}, "the keys");
  require_shape(inputs[kValues], {batch, steps, heads, width}, "the values");
  require_shape(inputs[kState], {batch, heads, queries.size(3), width}, "the state");
  require_shape(inputs[kDecay], inputs[kKeys].shape(), "the decay");
  if (inputs.size() > kRates) require_shape(inputs[kRates], {batch, steps, heads, 1}, "the rates");
  return {{queries.dtype(), {batch, steps, queries.size(2), width}},
          {queries.dtype(), inputs[kState].shape()}};
}

void LinearAttention::evaluate(const Evaluation& call) {
  std::vector<Tensor> wide;
  for (const Tensor& input : call.inputs) wide.push_back(input.cast(DType::F64).clone());
  const auto data = [](const Tensor& x) { return x.mutable_values<double>().data(); };
  const Shape& key_shape = wide[kKeys].shape();
  const Tensor output = Tensor::uninitialized(DType::F64, call.outputs[0].shape());
  const Tensor written = Tensor::uninitialized(DType::F64, {output.shape()[3]});
  const LinearAttentionHead<double> recurrence{
      .key_shape = key_shape,
      .group = output.shape()[2] / key_shape[2],
      .width = written.size(),
      .queries = data(wide[kQueries]),
      .keys = data(wide[kKeys]),
      .values = data(wide[kValues]),
      .decay = data(wide[kDecay]),
      .rates = wide.size() > kRates ? data(wide[kRates]) : nullptr,
      .state = data(wide[kState]),
      .output = data(output),
      .written = data(written)};
  for (int64_t item = 0; item < key_shape[0]; ++item) {
    for (int64_t head = 0; head < key_shape[2]; ++head) recurrence.run(item, head, PlainRows());
  }
  convert(output, call.outputs[0]);
  convert(wide[kState], call.outputs[1]);
}

Dim LinearAttention::flops(Inputs inputs, const Facts& outputs) {
  return (2 * product(outputs[0].shape) + 5 * product(inputs[kValues].shape())) *
         inputs[kKeys].size(3);
}

}  // namespace infer
