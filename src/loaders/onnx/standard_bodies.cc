#include "loaders/onnx/standard_bodies.h"

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/function.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <numeric>

#include "loaders/onnx/program.h"
#include "loaders/onnx/reader.h"
#include "loaders/onnx/source.h"
#include "loaders/onnx/tensor_proto.h"

namespace infer::onnx {
namespace {

bool has_body(const pb::OpSchema& schema) {
  return schema.HasFunction() || schema.HasContextDependentFunction();
}

const pb::OpSchema* schema_of(const NodeDef& node) {
  const auto version = static_cast<int>(std::clamp<int64_t>(node.opset, 0, INT_MAX));
  return pb::OpSchemaRegistry::Schema(node.type, version, node.domain);
}

int code_of(DType dtype) {
  for (int code = 1; code <= pb::TensorProto::DataType_MAX; ++code) {
    const bool is_complex =
        code == pb::TensorProto::COMPLEX64 || code == pb::TensorProto::COMPLEX128;
    if (!is_complex && dtype_from_code(code) == dtype) return code;
  }
  fail("a tensor is needed, not a ", dtype);
}

void write_port(const Port& port, pb::ValueInfoProto& proto) {
  proto.set_name(port.name);
  pb::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(code_of(port.dtype));
  if (!port.shape) return;
  pb::TensorShapeProto& shape = *type.mutable_shape();
  for (const Dimension& axis : *port.shape) {
    auto& dim = *shape.add_dim();
    if (axis.size) dim.set_dim_value(*axis.size);
  }
}

/// Turns nodes back into messages, since those are what libonnx makes a body from.
struct Writer {
  static void write(const Constant& constant, pb::TensorProto& proto) {
    const Tensor tensor = constant.values().contiguous();
    if (!is_plain(tensor.dtype())) unsupported("its attributes cannot hold strings in tensors");
    proto.set_data_type(code_of(tensor.dtype()));
    proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
    proto.set_raw_data(static_cast<const char*>(tensor.data()), tensor.byte_size());
  }

  void write(const GraphDef& graph, pb::GraphProto& proto) const {
    for (const Port& port : graph.inputs) write_port(port, *proto.add_input());
    for (const Port& port : graph.outputs) write_port(port, *proto.add_output());
    for (const NodeDef& node : graph.nodes) write(node, *proto.add_node());
    for (const auto& [name, constant] : graph.initializers) {
      pb::TensorProto& initializer = *proto.add_initializer();
      initializer.set_name(name);
      write(constant, initializer);
    }
  }

  void write(const NodeDef& node, pb::NodeProto& proto) const {
    proto.set_name(name_of(node));
    proto.set_domain(node.domain);
    proto.set_op_type(node.type);
    proto.mutable_input()->Assign(node.inputs.begin(), node.inputs.end());
    proto.mutable_output()->Assign(node.outputs.begin(), node.outputs.end());
    for (const auto& [name, attribute] : node.attributes) {
      std::visit([&](const auto& value) { *proto.add_attribute() = message(name, value); },
                 attribute);
    }
  }

  template <class T>
  pb::AttributeProto message(const std::string& name, const T& value) const {
    if constexpr (std::is_same_v<T, Tensor>) {
      pb::TensorProto tensor;
      write(program.constant(value), tensor);
      return pb::MakeAttribute(name, std::move(tensor));
    } else if constexpr (std::is_same_v<T, std::shared_ptr<GraphDef>>) {
      pb::GraphProto graph;
      write(*value, graph);
      return pb::MakeAttribute(name, std::move(graph));
    } else if constexpr (std::is_same_v<T, Port> || std::is_same_v<T, AttributeReference>) {
      fail("the attribute ", quote(name), " has the wrong type");
    } else {
      return pb::MakeAttribute(name, value);
    }
  }

  const Program& program;
};

/// A body is written for some opset, which it imports itself. Any will do, as all mean the same.
pb::FunctionProto body_for(const pb::OpSchema& schema, const pb::NodeProto& node,
                           const std::vector<pb::TypeProto>& types) {
  pb::FunctionProto body;
  if (schema.HasFunction()) {
    body = *schema.GetFunction(schema.function_opset_versions().back());
  } else if (!schema.BuildContextDependentFunction(
                 pb::FunctionBodyBuildContextImpl(node, types), body,
                 schema.context_dependent_function_opset_versions().back())) {
    fail("ONNX defines no result for these inputs and attributes");
  }
  body.set_domain(node.domain());
  for (const auto& [name, attribute] : schema.attributes()) {
    if (attribute.default_value.has_type()) *body.add_attribute_proto() = attribute.default_value;
  }
  return body;
}

/// Only what no call can change: a size that has a symbol is left open.
Port port_of(std::string name, Value value) {
  Port port{std::move(name), value.dtype(), std::vector<Dimension>()};
  for (const Dim& size : value.shape()) port.shape->push_back({size.constant()});
  return port;
}

/// A model whose one node calls the body, as a function of its own.
pb::ModelProto model_of(Importer& in) {
  pb::ModelProto model;
  model.set_ir_version(pb::IR_VERSION);
  pb::GraphProto& graph = *model.mutable_graph();
  pb::NodeProto& call = *graph.add_node();
  Writer{in.program()}.write(in.node(), call);
  std::vector<pb::TypeProto> types(in.input_count());
  for (int index = 0; index < in.input_count(); ++index) {
    if (!in.optional_input(index)) continue;
    call.set_input(index, cat("input ", index));  // One value may be given twice.
    write_port(port_of(call.input(index), in.input(index)), *graph.add_input());
    types[index] = graph.input().rbegin()->type();
  }
  for (const std::string& name : call.output()) {
    if (!name.empty()) graph.add_output()->set_name(name);
  }
  try {
    const pb::OpSchema& schema = *schema_of(in.node());
    schema.Verify(call);
    *model.add_functions() = body_for(schema, call, types);
  } catch (const std::runtime_error& error) {
    fail(error.what());
  }
  // For a body of another domain, which does not say what standard opset it is written for.
  model.add_opset_import()->set_version(
      pb::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second);
  return model;
}

}  // namespace

bool has_standard_body(const NodeDef& node) {
  const pb::OpSchema* const schema = schema_of(node);
  return schema && has_body(*schema);
}

Values lower_standard_body(Importer& in) {
  const std::string bytes = model_of(in).SerializeAsString();
  const auto source =
      make_source(read_document(std::as_bytes(std::span(bytes)), {}), in.graph().weights());
  Values inputs;
  for (int index = 0; index < in.input_count(); ++index) {
    if (in.optional_input(index)) inputs.push_back(in.input(index));
  }
  std::vector<int> wanted(source->outputs().size());
  std::iota(wanted.begin(), wanted.end(), 0);
  Values outputs = source->build(in.graph(), inputs, wanted);
  for (int index = 0; index < in.output_count(); ++index) {
    if (!in.wants_output(index)) outputs.emplace(outputs.begin() + index);
  }
  return outputs;
}

bool is_same_in_opset(const NodeDef& node, int opset) {
  const pb::OpSchema* const schema = schema_of(node);
  return schema && schema == pb::OpSchemaRegistry::Schema(node.type, opset, node.domain);
}

std::vector<std::pair<std::string, std::string>> operators_with_standard_bodies() {
  std::vector<std::pair<std::string, std::string>> names;
  for (const pb::OpSchema& schema : pb::OpSchemaRegistry::get_all_schemas()) {
    if (has_body(schema)) names.emplace_back(schema.domain(), schema.Name());
  }
  return names;
}

}  // namespace infer::onnx
