#include "loaders/onnx/operator_table.h"

#include <map>

namespace infer::onnx {
namespace {

using Table = std::map<std::pair<std::string_view, std::string_view>, Operator>;

Table make_table() {
  Table table;
  for (const Operators& family : {
           activation_operators(),
           attention_operators(),
           bit_operators(),
           block_operators(),
           control_operators(),
           detection_operators(),
           einsum_operators(),
           elementwise_operators(),
           generator_operators(),
           indexing_operators(),
           loop_operators(),
           mask_operators(),
           matrix_operators(),
           microsoft_attention_operators(),
           microsoft_fusion_operators(),
           microsoft_quantization_operators(),
           ml_category_operators(),
           ml_feature_operators(),
           ml_linear_operators(),
           ml_tree_operators(),
           normalization_operators(),
           optimizer_operators(),
           padding_operators(),
           quantization_operators(),
           random_operators(),
           recurrent_operators(),
           reduction_operators(),
           resize_operators(),
           scattering_operators(),
           selection_operators(),
           sequence_operators(),
           shape_operators(),
           signal_operators(),
           tap_operators(),
           text_operators(),
           window_operators(),
       }) {
    for (const Operator& row : family) table.emplace(std::pair(row.name, row.domain), row);
  }
  return table;
}

const Table& table() {
  static const Table made = make_table();
  return made;
}

}  // namespace

Operators all_operators() {
  Operators rows;
  for (const auto& [key, row] : table()) rows.push_back(row);
  return rows;
}

const Operator* find_operator(std::string_view domain, std::string_view name) {
  const auto row = table().find({name, domain});
  return row == table().end() ? nullptr : &row->second;
}

}  // namespace infer::onnx
