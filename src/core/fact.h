#pragma once

#include <optional>
#include <vector>

#include "core/dim.h"
#include "core/weight.h"

namespace infer {

/// Integer tensors up to this size carry their elements as `Dim`s.
constexpr int64_t kTrackedElements = 64;

/// What is known of a value before it is computed. A size that is not a constant exceeds 1.
struct Fact {
  DType dtype = DType::F32;
  Dims shape;
  std::optional<Constant> constant = {};
  /// In row-major order. Shape arithmetic is done on these, and so never reaches the graph.
  std::optional<Dims> elements = {};

  int rank() const { return static_cast<int>(shape.size()); }
  bool is_empty() const;
  /// The size in bytes by the hints, for weighing choices.
  int64_t typical_bytes() const;
  /// Whether a value of this type and shape is one whose `elements` are tracked.
  bool can_track_elements() const;
};

using Facts = std::vector<Fact>;

/// Such as "float32 1x3x224x224", by the hints.
std::string to_string(const Fact& fact);

/// A fact once the symbols have values.
struct TensorType {
  DType dtype;
  Shape shape;
};

std::vector<TensorType> types_of(const Facts& facts, const Sizes& sizes);

}  // namespace infer
