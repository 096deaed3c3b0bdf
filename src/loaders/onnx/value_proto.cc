#include "loaders/onnx/value_proto.h"

#include <onnx/onnx_pb.h>
// The messages of this header are made of those in the one above.
#include <onnx/onnx-data.pb.h>

#include "core/error.h"
#include "loaders/onnx/tensor_proto.h"

namespace infer::onnx {
namespace {

std::optional<DType> map_value_type(const Port& port) {
  if (port.items.empty()) return std::nullopt;
  return port.dtype == DType::Map ? port.items.back().dtype : map_value_type(port.items[0]);
}

class ValueDecoder {
 public:
  ValueDecoder(TensorDecoder& tensors, const Port& port)
      : tensors_(tensors), map_value_type_(map_value_type(port)) {}

  Tensor decode(const pb::TensorProto& proto) { return tensors_.decode(proto); }

  Tensor decode(const pb::SequenceProto& proto) {
    std::vector<Tensor> items;
    const auto add = [&](const auto& protos) {
      for (const auto& item : protos) items.push_back(decode(item));
    };
    add(proto.tensor_values());
    add(proto.sequence_values());
    add(proto.map_values());
    add(proto.optional_values());
    return Tensor::sequence(items);
  }

  Tensor decode(const pb::MapProto& proto) {
    const std::vector<std::string> words(proto.string_keys().begin(), proto.string_keys().end());
    const DType key_type = dtype_from_code(proto.key_type());
    const Tensor keys = key_type == DType::String
                            ? Tensor::copy(words, {std::ssize(words)})
                            : Tensor::copy(proto.keys(), {proto.keys_size()}).cast(key_type);
    const Tensor scalars = decode(proto.values());
    const DType dtype = scalars.size() > 0 ? scalars.items()[0].dtype() : DType::F32;
    const Tensor values = Tensor::uninitialized(dtype, scalars.shape());
    for (std::int64_t index = 0; index < values.size(); ++index) {
      values.slice(0, index, 1).assign(scalars.items()[index].reshaped({1}));
    }
    // ONNX's helpers write the floats of a Python dict as float64, whatever the model declares.
    const bool was_widened = dtype == DType::F64 && map_value_type_ == DType::F32;
    return Tensor::map(keys, was_widened ? values.cast(DType::F32) : values);
  }

  Tensor decode(const pb::OptionalProto& proto) {
    if (proto.has_tensor_value()) return decode(proto.tensor_value());
    if (proto.has_sequence_value()) return decode(proto.sequence_value());
    if (proto.has_map_value()) return decode(proto.map_value());
    return proto.has_optional_value() ? decode(proto.optional_value()) : Tensor::none();
  }

 private:
  TensorDecoder& tensors_;
  std::optional<DType> map_value_type_;
};

template <class Proto>
NamedTensors::Entry read(const std::filesystem::path& path, const Port& port) {
  const ByteSource source(path);
  Proto proto;
  const bool is_parsed = proto.ParseFromString(source.read({0, source.size()}));
  if (!is_parsed || !proto.unknown_fields().empty()) fail("it holds no ", declared_type(port));
  const Payloads payloads;
  ExternalData external = ExternalData::beside(path);
  TensorDecoder tensors(source, payloads, external);
  return {proto.name(), ValueDecoder(tensors, port).decode(proto)};
}

}  // namespace

NamedTensors::Entry read_value_proto(const std::filesystem::path& path, const Port& port) {
  if (port.is_optional) return read<pb::OptionalProto>(path, port);
  if (port.dtype == DType::Sequence) return read<pb::SequenceProto>(path, port);
  if (port.dtype == DType::Map) return read<pb::MapProto>(path, port);
  return read_tensor_proto(path);
}

}  // namespace infer::onnx
