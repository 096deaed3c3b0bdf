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

/// The elements as int64: integers by value, and floats by the bits of their float64 value.
struct AsIntegers {
  static constexpr std::string_view kName = "AsIntegers";
  static Facts infer(Inputs inputs) { return {{DType::I64, inputs[0].shape()}}; }
  static void evaluate(const Evaluation& call) {
    const Tensor wide = call.inputs[0].cast(wide_type(call.inputs[0].dtype()));
    std::memcpy(call.outputs[0].mutable_data(), wide.data(), wide.byte_size());
  }
};

/// Whether computing the value now, with the reference interpreter, takes next to no time.
bool is_cheap(Value value) {
  constexpr size_t kMostNodes = 256;
  std::unordered_set<const Node*> seen{&value.node()};
  for (Values pending{value}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    if (next.node().op.is_impure()) return false;
    if (volume(hints(next.shape())) > limits::kMeasuredElements) return false;
    for (const Value& input : next.node().inputs) {
      if (seen.insert(&input.node()).second) pending.push_back(input);
    }
    if (seen.size() > kMostNodes) return false;
  }
  return true;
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
  return Shape(count, guess);
}

int64_t element_count(Value value) {
  int64_t count = 1;
  for (const Dim& size : value.shape()) count = checked_mul(count, ask_value(size));
  if (count > limits::kMeasuredElements) {
    fail("a shape or a setting was expected, not a tensor of shape ", value.shape());
  }
  return count;
}

/// The symbols of an earlier measurement, so that the layers of a model share one stage.
std::optional<Dims> already_measured(Value value, int64_t count) {
  for (const Use& use : value.node().uses[value.slot()]) {
    if (use.node->op.as<AsIntegers>()) return already_measured(use.node->output(), count);
    if (const auto* earlier = use.node->op.as<Measure>()) {
      Dims symbols;
      for (int i = 0; i < count; ++i)
        symbols.push_back(value.graph().symbols().at(earlier->first_symbol + i));
      return symbols;
    }
  }
  return std::nullopt;
}

Dims measure_as_integers(Value value) {
  const int64_t count = element_count(value);
  if (count == 0) return {};
  if (auto symbols = already_measured(value, count)) return *std::move(symbols);
  const Value integers = value.dtype() == DType::I64 ? value : wire(AsIntegers{}, {value});
  if (const auto& constant = integers.constant()) {
    const Tensor known = constant->values().contiguous();
    return to_dims(known.values<int64_t>());
  }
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
