#include "core/measure.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "core/convert.h"
#include "core/graph_ops.h"
#include "core/interpreter.h"
#include "core/symbols.h"

namespace infer {
namespace {

/// An ordinary size: not special, and larger than usual windows and paddings.
constexpr int64_t kGuess = 96;

bool is_input_without_values(Value value) {
  const auto* input = value.produced_by<Input>();
  if (!input) return false;
  const Tensor& given = value.graph().occasion.inputs[input->index];
  return given.is_on_device() || !given.data();
}

/// Whether computing the value now, with the reference interpreter, takes next to no time.
bool is_cheap(Value value) {
  constexpr size_t kMostNodes = 256;
  std::unordered_set<const Node*> seen{&value.node()};
  for (Values pending{value}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    if (next.node().op.is_impure() || is_input_without_values(next)) return false;
    if (volume(hints(next.shape())) > limits::kMeasuredElements) return false;
    for (const Value& input : next.node().inputs) {
      if (seen.insert(&input.node()).second) pending.push_back(input);
    }
    if (seen.size() > kMostNodes) return false;
  }
  return true;
}

enum class Likeness : std::uint8_t { Different, Similar, Same };

/// Two values are similar if the last few steps that compute them are the same.
Likeness compare(Value a, Value b) {
  constexpr size_t kStepsOfSimilar = 4;
  constexpr size_t kMostSteps = 64;
  std::vector<std::pair<Value, Value>> pairs{{a, b}};
  for (size_t step = 0; step < pairs.size(); ++step) {
    const auto [x, y] = pairs[step];
    const Node& one = x.node();
    const Node& other = y.node();
    if (x == y) continue;
    if (step >= kMostSteps || one.op != other.op || one.op.is_impure() || x.slot() != y.slot() ||
        x.constant() != y.constant() || one.inputs.size() != other.inputs.size()) {
      return step < kStepsOfSimilar ? Likeness::Different : Likeness::Similar;
    }
    for (size_t i = 0; i < one.inputs.size(); ++i) {
      pairs.emplace_back(one.inputs[i], other.inputs[i]);
    }
  }
  return Likeness::Same;
}

/// The symbols of an earlier measurement. Exporters repeat a computation for each of its uses,
/// which can then share a stage; and what one layer has measured is a good guess for the next.
std::optional<Dims> measured_before(Value integers, int64_t count, Likeness least) {
  for (const Node* root : integers.graph().roots()) {
    const auto* earlier = root->op.as<Measure>();
    if (!earlier || root->inputs[0].shape() != integers.shape()) continue;
    if (compare(root->inputs[0], integers) < least) continue;
    Dims symbols;
    for (int i = 0; i < count; ++i) {
      symbols.push_back(integers.graph().symbols().at(earlier->first_symbol + i));
    }
    return symbols;
  }
  return std::nullopt;
}

/// What the call has already measured; else what a cheap evaluation says; else a guess.
Shape hints_for(Value integers, int64_t count, int64_t guess) {
  Graph& graph = integers.graph();
  const int first = graph.symbols().count();
  if (const auto seen = graph.occasion.sizes; first + count <= std::ssize(seen)) {
    return {seen.begin() + first, seen.begin() + first + count};
  }
  if (!graph.first_guess && is_cheap(integers)) {
    Shape now;
    Measure::read(interpret({&integers, 1}, graph.occasion.inputs, graph.symbols().hints())[0],
                  now);
    return now;
  }
  if (!graph.first_guess) graph.first_guess = first;
  const auto similar = measured_before(integers, count, Likeness::Similar);
  return similar ? hints(*similar) : Shape(count, guess);
}

int64_t element_count(Value value) {
  int64_t count = 1;
  for (const Dim& size : value.shape()) count = checked_mul(count, ask_value(size));
  if (count > limits::kMeasuredElements) {
    fail("a shape or a setting was expected, not a tensor of shape ", value.shape());
  }
  return count;
}

Dims measure_as_integers(Value value) {
  const int64_t count = element_count(value);
  if (count == 0) return {};
  const Value integers = value.dtype() == DType::I64 ? value : wire(AsIntegers{}, {value});
  if (const auto& constant = integers.constant()) {
    const Tensor known = constant->values().contiguous();
    return to_dims(known.values<int64_t>());
  }
  if (auto symbols = measured_before(integers, count, Likeness::Same)) return *std::move(symbols);
  int64_t guess = value.dtype() == DType::Bool ? 1 : kGuess;
  if (is_float(value.dtype())) guess = std::bit_cast<int64_t>(1.0);

  Graph& graph = value.graph();
  const Shape values = hints_for(integers, count, guess);
  graph.wire(Measure(graph.symbols().count()), {&integers, 1});
  Dims symbols;
  for (const int64_t hint : values) {
    symbols.push_back(graph.symbols().add(cat(value.node().name, '[', symbols.size(), ']'), hint));
    // Data, unlike a size, could be unbounded the next time.
    hint > 0 ? ask_less(symbols.back(), kUnbounded) : ask_less(-kUnbounded, symbols.back());
  }
  return symbols;
}

}  // namespace

void AsIntegers::evaluate(const Evaluation& call) {
  const Tensor wide = call.inputs[0].cast(wide_type(call.inputs[0].dtype()));
  std::memcpy(call.outputs[0].mutable_data(), wide.data(), wide.byte_size());
}

Dims measure(Value value) {
  if (value.fact().elements) return *value.fact().elements;
  if (!is_integer(value.dtype()) && value.dtype() != DType::Bool) {
    fail("integers were expected, not ", value.fact());
  }
  return measure_as_integers(value);
}

Tensor pin(Value value) {
  if (value.constant()) return value.constant()->values().contiguous();
  Shape bits;
  for (const Dim& element : value.fact().elements ? measure(value) : measure_as_integers(value)) {
    bits.push_back(ask_value(element));
  }
  const Tensor wide = Tensor::borrow(bits.data(), wide_type(value.dtype()), hints(value.shape()));
  return wide.clone().cast(value.dtype());
}

}  // namespace infer
