#pragma once

#include <future>

#include "loaders/onnx/tensor_proto.h"

namespace onnx {
class GraphProto;
}  // namespace onnx

namespace infer::onnx {

/// Reads a graph's dense initializers, on up to `threads` threads. Each result is ready, and holds
/// a constant or the error that reading it met.
std::vector<std::future<Constant>> read_initializers(const pb::GraphProto& graph,
                                                     TensorDecoder& tensors, int threads);

}  // namespace infer::onnx
