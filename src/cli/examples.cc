#include "examples.h"

#include <array>
#include <string_view>

namespace infer::cli {

std::string examples_for(const std::string& command) {
  constexpr auto kExamples = std::to_array<std::string_view>({
      "run model.onnx",
      "run resnet18.onnx --input cat.jpg --normalize imagenet --labels labels.txt",
      "run resnet18.onnx --input photos --normalize imagenet --save-outputs scores.csv",
      "run churn.onnx --input customers.csv --save-outputs predictions.csv",
      "run speech.onnx --input hello.wav --sample-rate 16000 --json",
      "bench model.onnx --dim batch=8 --profile",
      "inspect model.onnx",
      "inspect model.onnx --optimized --html plan.html",
      "compare model.onnx --input image=cat.npy",
      "check model.onnx",
      "devices",
  });
  std::string text = "EXAMPLES:";
  for (const std::string_view example : kExamples) {
    if (example.starts_with(command)) text.append("\n  infer ").append(example);
  }
  return text == "EXAMPLES:" ? "" : text;
}

}  // namespace infer::cli
