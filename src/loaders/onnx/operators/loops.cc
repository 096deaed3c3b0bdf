#include <algorithm>

#include "core/measure.h"
#include "loaders/onnx/loop_body.h"
#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/program.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/loop.h"
#include "ops/sequences.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

Values joined(Inputs first, Inputs second) {
  Values all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

Value scalar(Graph& graph, Dim value) { return graph.add_dims({value}, {}); }

/// What the body declares of its outputs after the carried ones. It matters only if there is no
/// turn, and then a size that it leaves open is taken to be zero.
std::vector<TensorType> stacked_types(const Subgraph& body, size_t carried) {
  const std::vector<Port>& outputs = body.definition->outputs;
  if (outputs.size() < carried) {
    fail("the body has ", outputs.size(), " outputs, but ", carried, " values are carried");
  }
  std::vector<TensorType> types;
  for (const Port& port : std::span(outputs).subspan(carried)) {
    Shape& shape = types.emplace_back(port.dtype).shape;
    for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>())) {
      shape.push_back(axis.size.value_or(0));
    }
  }
  return types;
}

std::vector<const NodeDef*> readers_of(std::string_view name, const Subgraph& body) {
  std::vector<const NodeDef*> readers;
  for (const NodeDef& node : body.definition->nodes) {
    auto reads = std::ranges::count(node.inputs, name);
    for (const GraphDef* inner : subgraphs_of(node)) {
      reads += std::ranges::count(body.program->captures(*inner), name);
    }
    readers.insert(readers.end(), reads, &node);
  }
  return readers;
}

/// Whether all that a Loop's body does with one of its carried values is to append items to it.
bool only_appends(const Subgraph& body, size_t carried) {
  const GraphDef& graph = *body.definition;
  if (carried + 1 >= graph.inputs.size()) return false;
  for (std::string_view name = graph.inputs[carried + 1].name; !name.empty();) {
    const std::vector<const NodeDef*> readers = readers_of(name, body);
    if (readers.size() + std::ranges::count(graph.outputs, name, &Port::name) != 1) return false;
    if (readers.empty()) return graph.outputs[carried].name == name;
    const NodeDef& node = *readers[0];
    const bool keeps_items =
        node.type == "Identity" || (node.type == "SequenceInsert" && node.inputs.size() == 2);
    if (!keeps_items || !node.domain.empty() || node.outputs.size() != 1 || node.inputs.empty() ||
        node.inputs[0] != name) {
      return false;
    }
    name = node.outputs[0];
  }
  return false;
}

bool has_a_turn(Value trips, Value condition) {
  if (condition.dtype() != DType::Bool || product(condition.shape()) != 1) return false;
  const Value is_wanted = apply(Fn::Less, {scalar_like(trips, 0), trips});
  return pin(apply(Fn::And, {is_wanted, condition})).values<bool>()[0];
}

Values loop_(Importer& in) {
  const Subgraph body = in.subgraph("body");
  const Value trips = in.optional_input(0);
  const Value condition = in.optional_input(1);
  LoopSpec spec{
      .trips = trips ? cast(reshape(trips, {}), DType::I64) : scalar(in.graph(), INT64_MAX),
      .carried = {condition ? condition : in.constant(Tensor::scalar(true))},
      .invariants = in.captures(body),
      .is_conditional = true,
      .stream = in.identity()};
  for (int index = 2; index < in.input_count(); ++index) spec.carried.push_back(in.input(index));
  spec.stacked = stacked_types(body, spec.carried.size());

  // Carrying a list that only grows would copy it on every turn. Instead each turn starts with an
  // empty one, and what it appends is stacked.
  std::vector<size_t> lists;
  Values heads;
  for (size_t index = 1; index < spec.carried.size(); ++index) {
    if (spec.carried[index].dtype() != DType::Sequence || !only_appends(body, index)) continue;
    lists.push_back(index);
    heads.push_back(std::exchange(spec.carried[index], none(in.graph())));
    spec.stacked.push_back({DType::Sequence, {}});
  }
  // Some exporters declare the turn's number as a vector of one element, and rely on that.
  const std::vector<Port>& ports = body.definition->inputs;
  const size_t number_rank = !ports.empty() && ports[0].shape ? ports[0].shape->size() : 0;
  const LoopBody each(body, spec.invariants,
                      [&] { return has_a_turn(spec.trips, spec.carried[0]); });
  in.graph().set_name(name_of(in.node()));
  spec.body = [each, lists, number_rank](const Turn& turn) {
    Graph& graph = turn.number.graph();
    Values arguments = joined(Values{reshape(turn.number, Dims(number_rank, 1))}, turn.carried);
    for (const size_t list : lists) arguments[list + 1] = pack(graph, {});
    Values results = each.wire(graph, arguments, turn.invariants);
    for (const size_t list : lists) results.push_back(std::exchange(results[list], none(graph)));
    return results;
  };

  Values results = loop(spec);
  const size_t outputs = results.size() - lists.size();
  for (size_t index = 0; index < lists.size(); ++index) {
    results[lists[index]] = concat({heads[index], merge_axes_from(results[outputs + index], 0)}, 0);
  }
  return joined(Inputs(results).subspan(1, outputs - 1), {});
}

/// The size that all the values have on their first axis.
Dim common_length(Inputs values) {
  for (const Value& value : values) {
    require_rank_at_least(value, 1);
    if (!ask_equal(value.size(0), values[0].size(0))) {
      fail("the lengths ", values[0].size(0).hint(), " and ", value.size(0).hint(), " differ");
    }
  }
  return values[0].size(0);
}

Value reversed(Value x) { return x.size(0) == 0 ? x : slice(x, 0, x.size(0) - 1, x.size(0), -1); }

/// The part of a Scan that all its versions share.
struct Scan {
  explicit Scan(Importer& in, size_t arguments, std::string_view directions_name)
      : body(in.subgraph("body")), name(name_of(in.node())), stream(in.identity()) {
    const auto count = in.get<int64_t>("num_scan_inputs");
    if (count < 1 || count > static_cast<int64_t>(arguments)) {
      fail("it cannot scan ", count, " of ", arguments, " inputs");
    }
    states = arguments - count;
    directions = list(in, directions_name, count);
  }

  /// An attribute with an entry for each input or output that is scanned.
  static Ints list(Importer& in, std::string_view name, size_t count) {
    Ints entries = in.find<Ints>(name).value_or(Ints(count));
    if (entries.size() != count) fail("the attribute ", quote(name), " needs ", count, " entries");
    return entries;
  }

  /// Takes the states and then the inputs to scan, and scans along first axes.
  Values operator()(Inputs arguments, Values captures) const {
    Values scanned(arguments.begin() + std::ptrdiff_t(states), arguments.end());
    const Dim length = common_length(scanned);
    for (size_t index = 0; index < scanned.size(); ++index) {
      if (directions[index] != 0) scanned[index] = reversed(scanned[index]);
    }
    const LoopBody each(body, captures, [&] { return ask_less(0, length); });
    scanned[0].graph().set_name(name);
    return loop({
        .trips = scalar(scanned[0].graph(), length),
        .carried = joined(arguments.first(states), {}),
        .invariants = joined(scanned, captures),
        .stacked = stacked_types(body, states),
        .stream = stream,
        .body =
            [each, count = scanned.size()](const Turn& turn) {
              Values all = joined(turn.carried, {});
              for (const Value& x : turn.invariants.first(count)) {
                all.push_back(gather(x, turn.number, 0));
              }
              return each.wire(turn.number.graph(), all, turn.invariants.subspan(count));
            },
    });
  }

  Subgraph body;
  std::string name;
  std::uint64_t stream;
  size_t states;
  Ints directions;
};

/// Zeros follow `x` until its first axis has this length.
Value padded(Value x, Dim length) {
  Dims missing = x.shape();
  missing[0] = ask_size(length - x.size(0));
  return concat({x, broadcast_to(x.graph().add_constant(Tensor::zeros(x.dtype(), {})), missing)},
                0);
}

/// In opset 8 every input and output has a batch axis first, and each entry is a scan of its own,
/// whose length may be given.
Values scan_batches(Importer& in) {
  Values arguments;
  for (int index = 1; index < in.input_count(); ++index) arguments.push_back(in.input(index));
  const Scan scan(in, arguments.size(), "directions");
  const Dim batch = common_length(arguments);
  require_rank_at_least(arguments.back(), 2);
  const Value given = in.optional_input(0);
  arguments.push_back(given ? given
                            : broadcast_to(scalar(in.graph(), arguments.back().size(1)), {batch}));

  const auto scan_entry = [scan, count = arguments.size()](const Turn& turn) {
    Values entries;
    for (const Value& x : turn.invariants.first(count)) {
      entries.push_back(gather(x, turn.number, 0));
    }
    const Dim length = measure_one(entries.back());
    entries.pop_back();
    const Dim most = common_length(Inputs(entries).subspan(scan.states));
    for (Value& x : std::span(entries).subspan(scan.states)) x = slice(x, 0, 0, length);
    Values results = scan(entries, joined(turn.invariants.subspan(count), {}));
    for (Value& stack : std::span(results).subspan(scan.states)) stack = padded(stack, most);
    return results;
  };
  return loop({.trips = scalar(in.graph(), batch),
               .invariants = joined(arguments, in.captures(scan.body)),
               .stacked = stacked_types(scan.body, 0),
               .stream = in.identity(),
               .body = scan_entry});
}

Values scan_(Importer& in) {
  if (in.opset() < 9) return scan_batches(in);
  Values arguments = in.inputs();
  const Scan scan(in, arguments.size(), "scan_input_directions");
  const std::span<Value> scanned = std::span(arguments).subspan(scan.states);
  const Ints input_axes = Scan::list(in, "scan_input_axes", scanned.size());
  for (size_t index = 0; index < scanned.size(); ++index) {
    Value& x = scanned[index];
    x = move_axis(x, normalize_axis(input_axes[index], x.rank()), 0);
  }

  Values results = scan(arguments, in.captures(scan.body));
  const std::span<Value> stacks = std::span(results).subspan(scan.states);
  const Ints output_axes = Scan::list(in, "scan_output_axes", stacks.size());
  const Ints output_directions = Scan::list(in, "scan_output_directions", stacks.size());
  for (size_t index = 0; index < stacks.size(); ++index) {
    const Value stack = output_directions[index] != 0 ? reversed(stacks[index]) : stacks[index];
    stacks[index] = move_axis(stack, 0, normalize_axis(output_axes[index], stack.rank()));
  }
  return results;
}

/// Each turn yields sequences of one item, so that stacking them makes the outputs.
Values sequence_map(Importer& in) {
  const Subgraph body = in.subgraph("body");
  const Values arguments = in.inputs();
  const Dim length = length_of(arguments[0]);
  for (const Value& other : arguments) {
    if (other.dtype() == DType::Sequence) common_length(Values{arguments[0], other});
  }
  Values captures = in.captures(body);
  const LoopBody each(body, captures, [&] { return ask_less(0, length); });
  in.graph().set_name(name_of(in.node()));
  const auto map_item = [each, count = arguments.size()](const Turn& turn) {
    Graph& graph = turn.number.graph();
    Values items;
    for (const Value& x : turn.invariants.first(count)) {
      items.push_back(x.dtype() == DType::Sequence ? item_at(x, turn.number) : x);
    }
    Values results = each.wire(graph, items, turn.invariants.subspan(count));
    for (Value& result : results) result = pack(graph, {&result, 1});
    return results;
  };
  Values stacks = loop({.trips = scalar(in.graph(), length),
                        .invariants = joined(arguments, captures),
                        .stacked = {body.definition->outputs.size(), {DType::Sequence, {1}}},
                        .stream = in.identity(),
                        .body = map_item});
  for (Value& stack : stacks) stack = reshape(stack, {length});
  return stacks;
}

}  // namespace

Operators loop_operators() {
  return {
      {"Loop", 1, loop_},
      {"Scan", 8, scan_},
      {"SequenceMap", 17, sequence_map},
  };
}

}  // namespace infer::onnx
