#include "loaders/onnx/tensor_proto.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <optional>

#include "core/checked.h"
#include "core/error.h"
#include "core/half_floats.h"
#include "loaders/elements.h"
#include "loaders/file_kind.h"

namespace infer::onnx {
namespace {

using Proto = pb::TensorProto;

int bits_in_file(DType dtype) {
  switch (dtype) {
    case DType::I2:
    case DType::U2: return 2;
    case DType::I4:
    case DType::U4:
    case DType::F4E2M1: return 4;
    default: return 8 * static_cast<int>(size_of(dtype));
  }
}

int64_t packed_bytes(DType dtype, int64_t count) {
  return ceil_div(checked_mul(count, bits_in_file(dtype)), 8);
}

/// Turns the bytes that were read to the start of `tensor` into its elements.
void unpack(const Tensor& tensor) {
  normalize_bools(tensor);
  const int bits = bits_in_file(tensor.dtype());
  if (bits >= 8) return;
  const int mask = (1 << bits) - 1;
  const int sign = is_signed_integer(tensor.dtype()) ? 1 << (bits - 1) : 0;
  const std::span<std::uint8_t> bytes = bytes_of(tensor);
  // Going backwards, each packed byte is read before it is overwritten.
  for (size_t i = bytes.size(); i-- > 0;) {
    const int value = (bytes[i * bits / 8] >> (i * bits % 8)) & mask;
    bytes[i] = static_cast<std::uint8_t>((value ^ sign) - sign);
  }
}

void require_amount(int64_t found, int64_t needed, std::string_view unit, DType dtype,
                    const Shape& shape) {
  if (found == needed) return;
  fail("it holds ", found, ' ', unit, ", but ", dtype, ' ', shape, " needs ", needed);
}

Tensor read_raw(const ByteSource& source, Extent extent, DType dtype, const Shape& shape,
                bool may_narrow) {
  if (!is_plain(dtype)) fail("strings cannot be stored as raw bytes");
  source.require(extent);
  require_amount(static_cast<int64_t>(extent.length), packed_bytes(dtype, volume(shape)), "bytes",
                 dtype, shape);
  if (may_narrow && dtype == DType::F32 && is_worth_narrowing(shape)) {
    std::array<float, kFloatsInPiece> piece;
    const auto read = [&](uint64_t first, uint64_t count) {
      source.read({extent.offset + first * sizeof(float), count * sizeof(float)}, piece.data());
      return piece.data();
    };
    if (auto narrow = narrowed_exactly(shape, read)) return *std::move(narrow);
  }
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  source.read(extent, tensor.mutable_data());
  unpack(tensor);
  return tensor;
}

/// The low bytes of each entry are one element's bits, or one byte of packed elements.
template <class Entry>
Tensor read_entries(const google::protobuf::RepeatedField<Entry>& entries, DType dtype,
                    const Shape& shape) {
  const auto width = static_cast<int64_t>(size_of(dtype));
  require_amount(entries.size(), packed_bytes(dtype, volume(shape)) / width, "values", dtype,
                 shape);
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  std::uint8_t* bytes = bytes_of(tensor).data();
  for (Entry entry : entries) {
    if (dtype == DType::Bool) entry = entry != 0 ? 1 : 0;
    std::memcpy(bytes, &entry, width);
    bytes += width;
  }
  unpack(tensor);
  return tensor;
}

Tensor read_typed_field(const Proto& proto, DType dtype, const Shape& shape) {
  switch (dtype) {
    case DType::F32: return read_entries(proto.float_data(), dtype, shape);
    case DType::F64: return read_entries(proto.double_data(), dtype, shape);
    case DType::I64: return read_entries(proto.int64_data(), dtype, shape);
    case DType::U32:
    case DType::U64: return read_entries(proto.uint64_data(), dtype, shape);
    case DType::String: {
      require_amount(proto.string_data_size(), volume(shape), "values", dtype, shape);
      Tensor tensor = Tensor::zeros(dtype, shape);
      std::ranges::copy(proto.string_data(), tensor.mutable_values<std::string>().begin());
      return tensor;
    }
    default: return read_entries(proto.int32_data(), dtype, shape);
  }
}

int64_t filled_value_fields(const Proto& proto) {
  const std::array empty = {proto.raw_data().empty(),    proto.float_data().empty(),
                            proto.double_data().empty(), proto.int32_data().empty(),
                            proto.int64_data().empty(),  proto.uint64_data().empty(),
                            proto.string_data().empty(), proto.data_location() != Proto::EXTERNAL};
  return std::ranges::count(empty, false);
}

std::uint64_t parse_size(const pb::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::uint64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("its external ", entry.key(), ' ', quote(text), " is not a number of bytes");
  }
  return size;
}

/// The row-major position of each value of a sparse tensor.
std::vector<int64_t> sparse_positions(const Tensor& indices, int64_t count, const Shape& shape) {
  const bool flat = indices.shape() == Shape{count};
  if (indices.dtype() != DType::I64 ||
      (!flat && indices.shape() != Shape{count, std::ssize(shape)})) {
    fail("its indices are ", indices.dtype(), ' ', indices.shape(), ", but must be int64 ", count,
         " or ", count, 'x', shape.size());
  }
  const int64_t size = volume(shape);
  const Shape bounds = flat ? Shape{size} : shape;
  auto index = indices.values<int64_t>().begin();
  std::vector<int64_t> positions(count);
  for (int64_t& position : positions) {
    for (const int64_t bound : bounds) {
      if (*index < 0 || *index >= bound) fail("its index ", *index, " lies outside ", shape);
      position = position * bound + *index++;
    }
  }
  if (std::ranges::adjacent_find(positions, std::greater_equal()) != positions.end()) {
    fail("its indices do not ascend");
  }
  return positions;
}

}  // namespace

DType dtype_from_code(int64_t code) {
  switch (code) {
    case Proto::BOOL: return DType::Bool;
    case Proto::INT2: return DType::I2;
    case Proto::INT4: return DType::I4;
    case Proto::INT8: return DType::I8;
    case Proto::INT16: return DType::I16;
    case Proto::INT32: return DType::I32;
    case Proto::INT64: return DType::I64;
    case Proto::UINT2: return DType::U2;
    case Proto::UINT4: return DType::U4;
    case Proto::UINT8: return DType::U8;
    case Proto::UINT16: return DType::U16;
    case Proto::UINT32: return DType::U32;
    case Proto::UINT64: return DType::U64;
    case Proto::FLOAT4E2M1: return DType::F4E2M1;
    case Proto::FLOAT8E4M3FN: return DType::F8E4M3;
    case Proto::FLOAT8E4M3FNUZ: return DType::F8E4M3FNUZ;
    case Proto::FLOAT8E5M2: return DType::F8E5M2;
    case Proto::FLOAT8E5M2FNUZ: return DType::F8E5M2FNUZ;
    case Proto::FLOAT8E8M0: return DType::F8E8M0;
    case Proto::BFLOAT16: return DType::BF16;
    case Proto::FLOAT16: return DType::F16;
    case Proto::FLOAT: return DType::F32;
    case Proto::DOUBLE: return DType::F64;
    case Proto::STRING: return DType::String;
    case Proto::COMPLEX64:
    case Proto::COMPLEX128: unsupported("complex numbers are not supported");
    case Proto::UNDEFINED: fail("its element type is not set");
    default: unsupported("element type number ", code, " is unknown");
  }
}

Tensor TensorDecoder::decode(const Proto& proto) { return read(proto, false); }

Constant TensorDecoder::decode_weight(const Proto& proto) {
  Constant constant = Constant::of(read(proto, true));
  constant.dtype = dtype_from_code(proto.data_type());
  return constant;
}

Tensor TensorDecoder::read(const Proto& proto, bool may_narrow) {
  if (proto.has_segment()) unsupported("tensors split into segments are not supported");
  const DType dtype = dtype_from_code(proto.data_type());
  Tensor tensor =
      read_values(proto, dtype, Shape(proto.dims().begin(), proto.dims().end()), may_narrow);
  if (is_plain(dtype)) bytes_decoded_ += packed_bytes(dtype, tensor.size());
  return tensor;
}

Tensor TensorDecoder::decode(const pb::SparseTensorProto& proto) {
  const Tensor values = decode(proto.values());
  if (values.rank() != 1) fail("its values must be a vector, but have shape ", values.shape());
  const Shape shape(proto.dims().begin(), proto.dims().end());
  if (values.size() == 0) return Tensor::zeros(values.dtype(), shape);

  const auto positions = sparse_positions(decode(proto.indices()), values.size(), shape);
  Tensor dense = Tensor::zeros(values.dtype(), shape);
  const size_t width = size_of(values.dtype());
  for (size_t i = 0; i < positions.size(); ++i) {
    if (is_plain(values.dtype())) {
      std::memcpy(&bytes_of(dense)[positions[i] * width], &bytes_of(values)[i * width], width);
    } else {
      dense.mutable_values<std::string>()[positions[i]] = values.values<std::string>()[i];
    }
  }
  return dense;
}

Tensor TensorDecoder::read_values(const Proto& proto, DType dtype, const Shape& shape,
                                  bool may_narrow) {
  if (filled_value_fields(proto) + payloads_.count(&proto) > 1) {
    fail("it holds values in more than one field");
  }
  if (proto.data_location() == Proto::EXTERNAL) {
    return read_external(proto, dtype, shape, may_narrow);
  }
  if (const auto noted = payloads_.find(&proto); noted != payloads_.end()) {
    const auto [field, extent] = noted->second;
    if ((field == Proto::kFloatDataFieldNumber && dtype != DType::F32) ||
        (field == Proto::kDoubleDataFieldNumber && dtype != DType::F64)) {
      fail("it is ", dtype, ", but holds values of another type");
    }
    return read_raw(source_, extent, dtype, shape, may_narrow);
  }
  if (proto.raw_data().empty()) return read_typed_field(proto, dtype, shape);
  const ByteSource raw_data(std::as_bytes(std::span(proto.raw_data())));
  return read_raw(raw_data, {0, raw_data.size()}, dtype, shape, may_narrow);
}

Tensor TensorDecoder::read_external(const Proto& proto, DType dtype, const Shape& shape,
                                    bool may_narrow) {
  if (external_.is_skipped()) {
    return Tensor::zeros(dtype, {}).view(shape, Shape(shape.size(), 0));
  }
  std::string location;
  Extent extent{0, static_cast<std::uint64_t>(packed_bytes(dtype, volume(shape)))};
  for (const pb::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") extent.offset = parse_size(entry);
    if (entry.key() == "length") extent.length = parse_size(entry);
  }
  // A NUL would end the message early.
  const auto place = [&] { return cat("external data ", quote(location.data())); };
  return at_place(place, [&] {
    const auto file = external_.open(location);
    parse_as("the weights", *file, [&] { file->require(extent); });
    return read_raw(*file, extent, dtype, shape, may_narrow);
  });
}

NamedTensors::Entry read_tensor_proto(const std::filesystem::path& path) {
  const ByteSource source(path);
  return parse_as("an ONNX tensor", source, [&] {
    Proto proto;
    const Payloads payloads = parse_without_payloads(source, proto);
    if (!proto.has_data_type()) fail("it is not an ONNX tensor");
    ExternalData external = ExternalData::beside(path);
    return NamedTensors::Entry(proto.name(),
                               TensorDecoder(source, payloads, external).decode(proto));
  });
}

}  // namespace infer::onnx
