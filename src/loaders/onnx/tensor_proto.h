#pragma once

#include <atomic>
#include <cstdint>

#include "core/weight.h"
#include "loaders/byte_source.h"
#include "loaders/onnx/external_data.h"
#include "loaders/onnx/wire.h"

namespace onnx {
class SparseTensorProto;
}  // namespace onnx

namespace infer::onnx {

/// The dtype that a `TensorProto.DataType` stands for. Throws if there is none.
DType dtype_from_code(std::int64_t code);

/// Turns the tensor messages of one file into tensors, wherever their values lie. Many threads may
/// use it at once.
class TensorDecoder {
 public:
  TensorDecoder(const ByteSource& source, const Payloads& payloads, ExternalData& external)
      : source_(source), payloads_(payloads), external_(external) {}

  Tensor decode(const pb::TensorProto& proto);
  /// Floats that fit 16 bits are narrowed as they are read.
  Constant decode_weight(const pb::TensorProto& proto);
  /// The result is dense.
  Tensor decode(const pb::SparseTensorProto& proto);

  /// The bytes that the values decoded so far take when packed as `raw_data` packs them.
  std::int64_t bytes_decoded() const { return bytes_decoded_; }

 private:
  Tensor read(const pb::TensorProto& proto, bool may_narrow);
  Tensor read_values(const pb::TensorProto& proto, DType dtype, const Shape& shape,
                     bool may_narrow);
  Tensor read_external(const pb::TensorProto& proto, DType dtype, const Shape& shape,
                       bool may_narrow);

  const ByteSource& source_;
  const Payloads& payloads_;
  ExternalData& external_;
  std::atomic<std::int64_t> bytes_decoded_ = 0;
};

/// Reads a file that holds one TensorProto, and returns it with its name.
NamedTensors::Entry read_tensor_proto(const std::filesystem::path& path);

}  // namespace infer::onnx
