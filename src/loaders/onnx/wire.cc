#include "loaders/onnx/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <climits>
#include <string>

#include "core/error.h"

namespace infer::onnx {
namespace {

using std::uint64_t;

/// A shorter field is cheaper to hand to protobuf with its neighbours than to visit.
constexpr uint64_t kLargeField = 4096;
/// Protobuf is handed about this many bytes at a time.
constexpr uint64_t kBatch = 256 << 10;
/// This only guards the stack. The reader has a lower limit on subgraphs, with a better message.
constexpr int kDeepestMessage = 1000;

enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

struct Field {
  int number = 0;
  Extent value;
};

/// Walks the messages that lead to large tensors, and lets protobuf parse everything else.
class Walker {
 public:
  explicit Walker(const ByteSource& source) : source_(source) {}

  template <class Message>
  Payloads parse(Message& message) && {
    walk(message, {0, source_.size()});
    return std::move(payloads_);
  }

 private:
  /// Parsing a message in pieces and merging them gives the same result as parsing it whole.
  template <class Message>
  bool walk(Message& message, Extent extent) {
    if (++depth_ > kDeepestMessage) fail_damaged(extent.offset);
    uint64_t merged = extent.offset;
    for (uint64_t position = merged; position < extent.end();) {
      const Field field = read_field(position, extent.end());
      if (starts_list(message, field)) break;
      const bool large = field.value.length >= kLargeField;
      if (large || position - merged >= kBatch) {
        merge(message, merged, position);
        merged = large && visit(message, field) ? field.value.end() : position;
      }
      position = field.value.end();
    }
    merge(message, merged, extent.end());
    --depth_;
    return true;
  }

  /// An attribute that is a list holds no tensor, and may have a million fields.
  static bool starts_list(const pb::AttributeProto& /*attribute*/, Field field) {
    return field.number == pb::AttributeProto::kFloatsFieldNumber ||
           field.number == pb::AttributeProto::kIntsFieldNumber ||
           field.number == pb::AttributeProto::kStringsFieldNumber;
  }
  static bool starts_list(const google::protobuf::MessageLite& /*other*/, Field /*field*/) {
    return false;
  }

  // Each `visit` deals with a large field and returns true, or leaves it to protobuf.

  bool visit(pb::ModelProto& model, Field field) {
    switch (field.number) {
      case pb::ModelProto::kGraphFieldNumber: return walk(*model.mutable_graph(), field.value);
      case pb::ModelProto::kFunctionsFieldNumber: return walk(*model.add_functions(), field.value);
      case pb::ModelProto::kTrainingInfoFieldNumber: return true;  // Inference never reads it.
      default: return false;
    }
  }

  bool visit(pb::GraphProto& graph, Field field) {
    switch (field.number) {
      case pb::GraphProto::kNodeFieldNumber: return walk(*graph.add_node(), field.value);
      case pb::GraphProto::kInitializerFieldNumber:
        return walk(*graph.add_initializer(), field.value);
      default: return false;
    }
  }

  bool visit(pb::FunctionProto& function, Field field) {
    switch (field.number) {
      case pb::FunctionProto::kNodeFieldNumber: return walk(*function.add_node(), field.value);
      case pb::FunctionProto::kAttributeProtoFieldNumber:
        return walk(*function.add_attribute_proto(), field.value);
      default: return false;
    }
  }

  bool visit(pb::NodeProto& node, Field field) {
    return field.number == pb::NodeProto::kAttributeFieldNumber &&
           walk(*node.add_attribute(), field.value);
  }

  bool visit(pb::AttributeProto& attribute, Field field) {
    switch (field.number) {
      case pb::AttributeProto::kTFieldNumber: return walk(*attribute.mutable_t(), field.value);
      case pb::AttributeProto::kGFieldNumber: return walk(*attribute.mutable_g(), field.value);
      default: return false;
    }
  }

  bool visit(pb::TensorProto& tensor, Field field) {
    switch (field.number) {
      case pb::TensorProto::kRawDataFieldNumber:
      case pb::TensorProto::kFloatDataFieldNumber:
      case pb::TensorProto::kDoubleDataFieldNumber:
        payloads_.emplace(&tensor, Payload{field.number, field.value});
        return true;
      default: return false;
    }
  }

  void merge(google::protobuf::MessageLite& message, uint64_t begin, uint64_t end) const {
    if (begin == end) return;
    if (end - begin > INT_MAX) fail("the field at byte ", begin, " passes protobuf's 2 GB limit");
    const std::string bytes = source_.read({begin, end - begin});
    google::protobuf::io::CodedInputStream stream(
        reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
    stream.SetRecursionLimit(kDeepestMessage - depth_);
    if (!message.MergeFromCodedStream(&stream)) fail_damaged(begin);
  }

  /// The field that starts at `start`, in a message that stops at `end`.
  Field read_field(uint64_t start, uint64_t end) {
    uint64_t position = start;
    const uint64_t tag = read_varint(position);
    if (tag < 8 || tag > UINT32_MAX) fail_damaged(start);
    Extent value{position, 0};
    switch (tag % 8) {
      case kVarint:
        read_varint(position);
        value.length = position - value.offset;
        break;
      case kFixed32: value.length = 4; break;
      case kFixed64: value.length = 8; break;
      case kDelimited:
        value.length = read_varint(position);
        value.offset = position;
        break;
      default: fail_damaged(start);
    }
    if (depth_ == 1) source_.require(value);
    if (value.offset > end || value.length > end - value.offset) fail_damaged(start);
    return {static_cast<int>(tag / 8), value};
  }

  uint64_t read_varint(uint64_t& position) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint64_t byte = byte_at(position++);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    fail_damaged(position);
  }

  std::uint8_t byte_at(uint64_t position) {
    if (position < cached_.offset || position >= cached_.end()) {
      source_.require({position, 1});
      cached_ = {position, std::min<uint64_t>(cache_.size(), source_.size() - position)};
      source_.read(cached_, cache_.data());
    }
    return cache_[position - cached_.offset];
  }

  [[noreturn]] static void fail_damaged(uint64_t position) {
    fail("it is damaged, or is another kind of file: the protobuf from byte ", position,
         " does not parse");
  }

  const ByteSource& source_;
  Payloads payloads_;
  int depth_ = 0;
  Extent cached_;
  std::array<std::uint8_t, kLargeField> cache_ = {};
};

}  // namespace

Payloads parse_without_payloads(const ByteSource& source, pb::ModelProto& model) {
  return Walker(source).parse(model);
}

Payloads parse_without_payloads(const ByteSource& source, pb::TensorProto& tensor) {
  return Walker(source).parse(tensor);
}

}  // namespace infer::onnx
