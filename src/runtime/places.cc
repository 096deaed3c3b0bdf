#include "runtime/places.h"

#include <ranges>

#include "core/graph_ops.h"
#include "ops/concat.h"
#include "ops/views.h"

namespace infer {
namespace {

/// The place of a Concat whose inputs are already meant to lie side by side, as they are when each
/// layer of a DenseNet joins all the results so far.
std::optional<Place> place_around_parts(const Node& concat, const Places& places) {
  const auto first = places.find(concat.inputs[0]);
  if (first == places.end()) return std::nullopt;
  Place around = first->second;
  around.layout.shape = concat.outputs[0].shape;
  const auto lies_in = [&](Value part, const Place& place) {
    return places.contains(part) && places.at(part) == place;
  };
  if (!std::ranges::equal(concat.inputs, places_of_parts(concat, around), lies_in)) {
    return std::nullopt;
  }
  return around;
}

/// The layout that the input of a view needs, for its result to have this one.
std::optional<Layout> before_view(const Node& node, const Layout& layout) {
  if (node.op.as<Reshape>()) return layout.reshaped(node.inputs[0].shape());
  const auto* transpose = node.op.as<Transpose>();
  return transpose ? Transpose{transpose->order.inverse()}.view(layout) : std::nullopt;
}

}  // namespace

bool Place::operator==(const Place& other) const {
  const Dims& shape = layout.shape;
  const auto steps_alike = [&](size_t axis) {
    return shape[axis] == 1 || layout.strides[axis] == other.layout.strides[axis];
  };
  return whole == other.whole && shape == other.layout.shape &&
         layout.offset == other.layout.offset &&
         std::ranges::all_of(std::views::iota(size_t{0}, shape.size()), steps_alike);
}

std::vector<Place> places_of_parts(const Node& concat, Place place) {
  const int axis = concat.op.as<Concat>()->axis;
  std::vector<Place> parts;
  for (const Value& part : concat.inputs) {
    place.layout.shape = part.shape();
    parts.push_back(place);
    place.layout.offset = place.layout.offset + part.size(axis) * place.layout.strides[axis];
  }
  return parts;
}

void find_places(std::span<const Node* const> order, Joining joining, Places& places) {
  if (order.empty()) return;
  // An earlier stage may not know yet how large the whole is.
  std::vector<int> stages(order[0]->graph->nodes().size());
  for (int stage = 0; const Node* node : order) {
    stages[node->id] = node->op.as<Measure>() ? stage++ : stage;
  }
  // A value that several Concats read goes into the last, so that it keeps no earlier one alive.
  for (const Node* node : std::views::reverse(order)) {
    if (!node->varies || node->outputs.size() != 1) continue;
    const Value result = node->output();
    if (!is_plain(result.dtype()) || result.fact().is_empty()) continue;
    const auto offer = [&](Value input, const Place& place) {
      if (input.node().varies && stages[input.node().id] == stages[node->id]) {
        places.try_emplace(input, place);
      }
    };
    if (node->op.as<Concat>()) {
      if (joining == Joining::ByCopying && !places.contains(result)) continue;
      const Place own = place_around_parts(*node, places)
                            .value_or(Place{result, Layout::row_major(result.shape())});
      const std::vector<Place> parts =
          places_of_parts(*node, places.try_emplace(result, own).first->second);
      for (size_t i = 0; i < parts.size(); ++i) offer(node->inputs[i], parts[i]);
    } else if (const auto place = places.find(result); place != places.end()) {
      if (const auto layout = before_view(*node, place->second.layout)) {
        offer(node->inputs[0], {place->second.whole, *layout});
      }
    }
  }
}

}  // namespace infer
