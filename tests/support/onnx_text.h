#pragma once

#include <gmock/gmock.h>

#include <string>

#include "infer/infer.h"
#include "support/expect.h"

// Models in ONNX's own text syntax, which reads best where graphs nest.
namespace infer::test {

/// The bytes of a file. Unless the text starts with a header, it imports opset 21, and version 1 of
/// the domains "local" and "com.microsoft".
std::string serialize_text(const std::string& text);
Model model_from_text(const std::string& text, const ModelOptions& options = {});

/// The first output of one run.
inline Tensor run_text(const std::string& text, const NamedTensors& inputs = {}) {
  return Context(model_from_text(text)).run(inputs).at(0);
}

/// The message of the error that loading or running gives.
inline std::string error_of_text(const std::string& text, const NamedTensors& inputs = {}) {
  return error_of([&] { run_text(text, inputs); });
}

template <class T = float>
Tensor row(const std::vector<T>& values) {
  return Tensor::copy(values, {std::ssize(values)});
}

inline Tensor integer(std::int64_t value) { return Tensor::scalar(value); }

/// The elements of each item of a sequence of float32 tensors.
std::vector<std::vector<float>> float_items(const Tensor& sequence);

}  // namespace infer::test
