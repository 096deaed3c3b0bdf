#pragma once

#include <span>

#include "loaders/onnx/importer.h"

namespace infer::onnx {

/// How one ONNX operator is lowered, in all its versions.
struct Operator {
  std::string_view name;
  int since;  ///< The first opset that has it.
  Values (*lower)(Importer&);
  std::string_view domain = {};
};

using Operators = std::vector<Operator>;

constexpr std::string_view kMicrosoft = "com.microsoft";

constexpr int kOldestOpset = 6;
constexpr int kNewestOpset = 29;

/// Null if there is no such operator.
const Operator* find_operator(std::string_view domain, std::string_view name);
/// In order of name.
Operators all_operators();

// Each of these is a file in `operators/`.
Operators activation_operators();
Operators attention_operators();
Operators bit_operators();
Operators block_operators();
Operators control_operators();
Operators detection_operators();
Operators einsum_operators();
Operators elementwise_operators();
Operators generator_operators();
Operators indexing_operators();
Operators loop_operators();
Operators mask_operators();
Operators matrix_operators();
Operators microsoft_attention_operators();
Operators microsoft_fusion_operators();
Operators microsoft_quantization_operators();
Operators ml_category_operators();
Operators ml_feature_operators();
Operators ml_linear_operators();
Operators ml_tree_operators();
Operators normalization_operators();
Operators optimizer_operators();
Operators padding_operators();
Operators quantization_operators();
Operators random_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators scattering_operators();
Operators selection_operators();
Operators sequence_operators();
Operators shape_operators();
Operators signal_operators();
Operators tap_operators();
Operators text_operators();
Operators window_operators();

}  // namespace infer::onnx
