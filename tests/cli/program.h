#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>

#include "infer/tensor.h"
#include "support/files.h"
#include "support/onnx_builder.h"

namespace infer::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs the real `infer` program, on files in a folder of the test's own.
class ProgramTest : public testing::Test {
 protected:
  Outcome infer(const Strings& arguments) const;
  /// Adds --json, and expects success.
  nlohmann::json infer_json(Strings arguments) const;
  /// Expects this exit status, nothing on standard output, and an error that holds `cause`.
  void expect_error(const Strings& arguments, int status, const std::string& cause) const;

  /// These write a file, and return its path.
  std::string save(const OnnxBuilder& model) const;
  std::string save(const std::string& name, const NamedTensors& tensors) const;
  std::string save_data_set(const std::string& name, const std::vector<Tensor>& inputs,
                            const std::vector<Tensor>& outputs = {}) const;

  /// sum = a + b and difference = a - b, for float32 vectors of length n.
  std::string sum_and_difference() const;

  const TempFolder folder;
  const std::string digits = project_file("models/digits.onnx");
  const std::string digit = project_file("models/digit.npy");
};

inline Tensor vector_of(const Floats& values) { return Tensor::copy(values, {std::ssize(values)}); }

}  // namespace infer::test
