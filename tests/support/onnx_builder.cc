#include "support/onnx_builder.h"

#include <onnx/onnx_pb.h>

#include <atomic>
#include <map>

#include "support/files.h"

namespace infer::test {
namespace {

namespace pb = ::onnx;

// Spelled out here, and not taken from the loader, so that tests check the loader's table.
pb::TensorProto::DataType data_type(DType dtype) {
  using enum DType;
  using P = pb::TensorProto;
  static const std::map<DType, P::DataType> kTypes = {
      {Bool, P::BOOL},
      {I2, P::INT2},
      {I4, P::INT4},
      {I8, P::INT8},
      {I16, P::INT16},
      {I32, P::INT32},
      {I64, P::INT64},
      {U2, P::UINT2},
      {U4, P::UINT4},
      {U8, P::UINT8},
      {U16, P::UINT16},
      {U32, P::UINT32},
      {U64, P::UINT64},
      {F4E2M1, P::FLOAT4E2M1},
      {F8E4M3, P::FLOAT8E4M3FN},
      {F8E4M3FNUZ, P::FLOAT8E4M3FNUZ},
      {F8E5M2, P::FLOAT8E5M2},
      {F8E5M2FNUZ, P::FLOAT8E5M2FNUZ},
      {F8E8M0, P::FLOAT8E8M0},
      {BF16, P::BFLOAT16},
      {F16, P::FLOAT16},
      {F32, P::FLOAT},
      {F64, P::DOUBLE},
      {String, P::STRING},
  };
  return kTypes.at(dtype);
}

std::string pack(std::string_view elements, int bits) {
  std::string packed((elements.size() * bits + 7) / 8, '\0');
  for (std::size_t i = 0; i < elements.size(); ++i) {
    char& byte = packed[i * bits / 8];
    byte = static_cast<char>(byte | (elements[i] & ((1 << bits) - 1)) << (i * bits % 8));
  }
  return packed;
}

void encode(const Tensor& value, pb::TensorProto& proto) {
  const Tensor tensor = value.contiguous();
  proto.set_data_type(data_type(tensor.dtype()));
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
  const std::string_view bytes(static_cast<const char*>(tensor.data()), tensor.byte_size());
  switch (tensor.dtype()) {
    case DType::String:
      for (const std::string& text : tensor.values<std::string>()) proto.add_string_data(text);
      break;
    case DType::I2:
    case DType::U2: proto.set_raw_data(pack(bytes, 2)); break;
    case DType::I4:
    case DType::U4:
    case DType::F4E2M1: proto.set_raw_data(pack(bytes, 4)); break;
    default: proto.set_raw_data(bytes);
  }
}

void declare(pb::ValueInfoProto& port, const std::string& name, DType dtype,
             const std::vector<Axis>* shape) {
  port.set_name(name);
  auto& type = *port.mutable_type()->mutable_tensor_type();
  type.set_elem_type(data_type(dtype));
  if (shape == nullptr) return;
  auto& dims = *type.mutable_shape();
  for (const Axis& axis : *shape) {
    auto& dim = *dims.add_dim();
    if (const auto* size = std::get_if<std::int64_t>(&axis)) {
      dim.set_dim_value(*size);
    } else if (!std::get<std::string>(axis).empty()) {
      dim.set_dim_param(std::get<std::string>(axis));
    }
  }
}

/// Stores a value in `proto`, and returns the type to tag it with.
struct AttributeWriter {
  using P = pb::AttributeProto;
  P& proto;

  P::AttributeType operator()(std::int64_t value) const {
    proto.set_i(value);
    return P::INT;
  }
  P::AttributeType operator()(double value) const {
    proto.set_f(static_cast<float>(value));
    return P::FLOAT;
  }
  P::AttributeType operator()(const std::string& value) const {
    proto.set_s(value);
    return P::STRING;
  }
  P::AttributeType operator()(const Ints& values) const {
    proto.mutable_ints()->Assign(values.begin(), values.end());
    return P::INTS;
  }
  P::AttributeType operator()(const Floats& values) const {
    proto.mutable_floats()->Assign(values.begin(), values.end());
    return P::FLOATS;
  }
  P::AttributeType operator()(const Strings& values) const {
    proto.mutable_strings()->Assign(values.begin(), values.end());
    return P::STRINGS;
  }
  P::AttributeType operator()(const Tensor& value) const {
    encode(value, *proto.mutable_t());
    return P::TENSOR;
  }
  P::AttributeType operator()(const Subgraph& body) const {
    *proto.mutable_g() = body.model->graph();
    return P::GRAPH;
  }
};

/// Unique across graphs, since a body may not reuse a name from around it.
std::string fresh_name() {
  static std::atomic<int> count = 0;
  return "value_" + std::to_string(count++);
}

}  // namespace

Subgraph::Subgraph(const OnnxGraph& graph) : model(graph.model_) {}

OnnxGraph::OnnxGraph() : model_(std::make_shared<pb::ModelProto>()) {
  model_->mutable_graph()->set_name("test");
}

std::string OnnxGraph::input(const std::string& name, DType dtype, const std::vector<Axis>& shape) {
  declare(*model_->mutable_graph()->add_input(), name, dtype, &shape);
  return name;
}

std::string OnnxGraph::input(const std::string& name, DType dtype) {
  declare(*model_->mutable_graph()->add_input(), name, dtype, nullptr);
  return name;
}

std::string OnnxGraph::input(const std::string& name) {
  model_->mutable_graph()->add_input()->set_name(name);
  return name;
}

std::string OnnxGraph::weight(const std::string& name, const Tensor& value) {
  pb::TensorProto& initializer = *model_->mutable_graph()->add_initializer();
  initializer.set_name(name);
  encode(value, initializer);
  return name;
}

std::string OnnxGraph::weight(const Tensor& value) { return weight(fresh_name(), value); }

std::string OnnxGraph::node(const std::string& type, const Strings& inputs,
                            const Attributes& attributes) {
  return node_with_outputs(1, type, inputs, attributes).front();
}

Strings OnnxGraph::node_with_outputs(int count, const std::string& type, const Strings& inputs,
                                     const Attributes& attributes) {
  Strings outputs(count);
  std::ranges::generate(outputs, fresh_name);
  node_into(outputs, type, inputs, attributes);
  return outputs;
}

void OnnxGraph::node_into(const Strings& outputs, const std::string& type, const Strings& inputs,
                          const Attributes& attributes) {
  const int position = model_->graph().node_size();
  pb::NodeProto& node = *model_->mutable_graph()->add_node();
  const std::size_t dot = type.rfind('.');
  if (dot != std::string::npos) node.set_domain(type.substr(0, dot));
  node.set_op_type(type.substr(dot + 1));
  node.set_name(node.op_type() + "_" + std::to_string(position));
  node.mutable_input()->Assign(inputs.begin(), inputs.end());
  node.mutable_output()->Assign(outputs.begin(), outputs.end());
  for (const auto& [name, value] : attributes) {
    pb::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    attribute.set_type(std::visit(AttributeWriter{attribute}, value));
  }
}

void OnnxGraph::output(const std::string& name, DType dtype, const std::vector<Axis>& shape) {
  declare(*model_->mutable_graph()->add_output(), name, dtype, &shape);
}

void OnnxGraph::output(const std::string& name, DType dtype) {
  declare(*model_->mutable_graph()->add_output(), name, dtype, nullptr);
}

OnnxBuilder::OnnxBuilder(int opset, int ir_version) {
  proto().set_ir_version(ir_version);
  import_opset("", opset);
}

void OnnxBuilder::import_opset(const std::string& domain, int version) {
  pb::OperatorSetIdProto& opset = *proto().add_opset_import();
  opset.set_domain(domain);
  opset.set_version(version);
}

void OnnxBuilder::property(const std::string& key, const std::string& value) {
  pb::StringStringEntryProto& entry = *proto().add_metadata_props();
  entry.set_key(key);
  entry.set_value(value);
}

std::vector<std::byte> OnnxBuilder::bytes() const {
  const std::string serialized = proto().SerializeAsString();
  const auto bytes = std::as_bytes(std::span(serialized));
  return {bytes.begin(), bytes.end()};
}

std::filesystem::path OnnxBuilder::save(const std::filesystem::path& path) const {
  return write_file(path, proto().SerializeAsString());
}

void save_tensor_proto(const std::filesystem::path& path, const std::string& name,
                       const Tensor& value) {
  pb::TensorProto proto;
  proto.set_name(name);
  encode(value, proto);
  write_file(path, proto.SerializeAsString());
}

}  // namespace infer::test
