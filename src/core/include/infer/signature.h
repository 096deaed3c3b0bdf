#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "infer/dtype.h"

namespace infer {

/// One axis as a model declares it: a fixed size, a name such as "batch", or neither.
struct Dimension {
  std::optional<std::int64_t> size;
  std::string name;
};

/// An input or output as a model declares it.
struct Port {
  std::string name;
  DType dtype = DType::F32;
  std::optional<std::vector<Dimension>> shape;  ///< Absent if even the rank is open.
  bool has_default = false;                     ///< Whether a caller may leave this input out.
  /// Whether it may be `Tensor::none()`, which is what such an input is when it is left out.
  bool is_optional = false;
  std::vector<Port> items = {};  ///< What a sequence holds; or a map's keys, and its values.
  /// Whether `dtype` says nothing, as for an inner tensor, whose type only a run shows.
  bool is_type_open = false;
};

/// Such as "float32", or "optional sequence of map from int64 to float32".
std::string declared_type(const Port& port);

/// Spells a declared shape as "batch x 3 x 224 x 224", with "?" for an unnamed open axis.
std::string declared_shape(const Port& port);

/// What a model's file says of itself.
struct Metadata {
  std::string name;
  std::string description;
  std::string producer;
  std::string producer_version;
  std::int64_t model_version = 0;
  std::int64_t ir_version = 0;
  std::map<std::string, std::int64_t> opsets;  ///< By domain; the standard one is "ai.onnx".
  std::map<std::string, std::string> properties;
  std::map<std::string, std::int64_t> operator_counts;  ///< Of the nodes in the file, by type.
  std::int64_t weight_bytes = 0;
  std::string domain = {};             ///< Whose model it is, such as "org.example".
  std::string graph_description = {};  ///< Also the `description`, if the model has none.
};

}  // namespace infer
