#pragma once

#include <optional>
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

/// The kind of the `Error` that `work` throws, if it throws.
template <class Work>
std::optional<Error::Kind> kind_of_error(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

/// The elements in row-major order, to match with `ElementsAre`.
template <class T>
std::vector<T> elements(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  const auto values = dense.values<T>();
  return {values.begin(), values.end()};
}

}  // namespace infer::test
