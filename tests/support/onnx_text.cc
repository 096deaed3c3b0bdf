#include "support/onnx_text.h"

#include <onnx/defs/parser.h>

namespace infer::test {

std::string serialize_text(const std::string& text) {
  const bool has_header = text[text.find_first_not_of(" \n")] == '<';
  const std::string whole =
      has_header
          ? text
          : R"(<ir_version: 10, opset_import: ["": 21, "local": 1, "com.microsoft": 1]>)" + text;
  ::onnx::ModelProto model;
  const auto status = ::onnx::OnnxParser::Parse(model, whole.c_str());
  if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());
  return model.SerializeAsString();
}

Model model_from_text(const std::string& text, const ModelOptions& options) {
  const std::string bytes = serialize_text(text);
  return Model::from_bytes(std::as_bytes(std::span(bytes)), options);
}

std::vector<std::vector<float>> float_items(const Tensor& sequence) {
  std::vector<std::vector<float>> items;
  for (const Tensor& item : sequence.items()) items.push_back(elements<float>(item));
  return items;
}

}  // namespace infer::test
