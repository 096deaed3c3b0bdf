#pragma once

#include <unordered_map>

#include "core/graph.h"

namespace infer {

/// Where a value would best be written: in the memory of a larger one that it is a part of.
struct Place {
  bool operator==(const Place& other) const;

  Value whole;
  Layout layout;
};

using Places = std::unordered_map<Value, Place, ValueHash>;

/// How a Concat is made whose result has no place yet, as a state gives it.
enum class Joining : std::uint8_t { InPlace, ByCopying };

/// Adds a place for the result of each Concat and for each of its inputs, as far upstream as views
/// and other Concats lead. `order` is that of evaluation.
void find_places(std::span<const Node* const> order, Joining joining, Places& places);

/// Where the inputs of a Concat lie, if its result lies in `place`.
std::vector<Place> places_of_parts(const Node& concat, Place place);

}  // namespace infer
