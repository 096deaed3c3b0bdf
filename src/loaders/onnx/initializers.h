#pragma once

#include <exception>

#include "loaders/onnx/tensor_proto.h"

namespace onnx {
class GraphProto;
}  // namespace onnx

namespace infer::onnx {

/// A constant, or the error that reading it met. A broken `std::future` allocates as it is
/// destroyed.
struct Initializer {
  Constant get() const {
    if (error) std::rethrow_exception(error);
    return constant;
  }

  Constant constant;
  std::exception_ptr error;
};

/// Reads a graph's dense initializers, on up to `threads` threads.
std::vector<Initializer> read_initializers(const pb::GraphProto& graph, TensorDecoder& tensors,
                                           int threads);

}  // namespace infer::onnx
