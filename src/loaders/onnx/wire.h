#pragma once

#include <unordered_map>

#include "loaders/byte_source.h"

namespace onnx {
class ModelProto;
class TensorProto;
}  // namespace onnx

// Parses protobuf messages, but leaves their large tensors' values where they lie.
namespace infer::onnx {

namespace pb = ::onnx;

/// A value field of a TensorProto whose bytes are the elements as memory holds them: `raw_data`,
/// or packed `float_data` or `double_data`.
struct Payload {
  int field = 0;
  Extent extent;
};

/// The payloads that parsing left out, by the message that they belong to.
using Payloads = std::unordered_multimap<const pb::TensorProto*, Payload>;

Payloads parse_without_payloads(const ByteSource& source, pb::ModelProto& model);
Payloads parse_without_payloads(const ByteSource& source, pb::TensorProto& tensor);

}  // namespace infer::onnx
