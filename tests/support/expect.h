#pragma once

#include <string>
#include <vector>

#include "infer/error.h"
#include "infer/tensor.h"

namespace infer::test {

/// The message of the `Error` that `work` throws, to match with `HasSubstr`.
template <class Work>
std::string error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error was thrown)";
}

/// The elements in row-major order, to match with `ElementsAre`.
template <class T>
std::vector<T> elements(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  const auto values = dense.values<T>();
  return {values.begin(), values.end()};
}

}  // namespace infer::test
