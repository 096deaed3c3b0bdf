#include "loaders/onnx/reader.h"

#include <google/protobuf/arena.h>
#include <onnx/onnx_pb.h>

#include <algorithm>

#include "core/error.h"
#include "core/job.h"
#include "core/limits.h"
#include "loaders/file_kind.h"
#include "loaders/onnx/initializers.h"

namespace infer::onnx {
namespace {

template <class Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;
using Attributes = std::vector<std::pair<std::string, Attribute>>;

template <class Field>
auto to_vector(const Field& field) {
  return std::vector<typename Field::value_type>(field.begin(), field.end());
}

/// Runs `work`, so that its errors begin with, say, `node "conv1"`.
template <class Work>
auto in(std::string_view kind, std::string_view name, const Work& work) {
  return at_place([&] { return cat(kind, ' ', quote(name)); }, work);
}

std::string canonical_domain(const std::string& domain) {
  return domain == kStandardDomain ? "" : domain;
}

Opsets read_opsets(const Repeated<pb::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& import : imports) {
    // A domain that is imported twice binds to its highest version.
    const auto entry = opsets.emplace(canonical_domain(import.domain()), import.version()).first;
    entry->second = std::max(entry->second, import.version());
  }
  return opsets;
}

/// Subgraphs may leave the types of their ports blank.
bool is_blank(const pb::TypeProto& type) {
  return type.has_tensor_type() ? type.tensor_type().elem_type() == pb::TensorProto::UNDEFINED
                                : type.value_case() == pb::TypeProto::VALUE_NOT_SET;
}

Port read_type(const pb::TypeProto& type, const std::string& name) {
  if (is_blank(type)) return {name};
  switch (type.value_case()) {
    case pb::TypeProto::kTensorType: break;
    case pb::TypeProto::kSequenceType:
      return {.name = name,
              .dtype = DType::Sequence,
              .items = {read_type(type.sequence_type().elem_type(), "")}};
    case pb::TypeProto::kMapType: {
      Port map{name, DType::Map};
      map.items = {{"", dtype_from_code(type.map_type().key_type())},
                   read_type(type.map_type().value_type(), "")};
      return map;
    }
    case pb::TypeProto::kOptionalType: {
      Port optional = read_type(type.optional_type().elem_type(), name);
      optional.is_optional = true;
      return optional;
    }
    default: unsupported("sparse and opaque types are not supported");
  }
  const pb::TypeProto::Tensor& tensor = type.tensor_type();
  Port port{name, dtype_from_code(tensor.elem_type())};
  if (!tensor.has_shape()) return port;
  std::vector<Dimension>& shape = port.shape.emplace();
  for (const auto& dim : tensor.shape().dim()) {
    // Exporters write -1, and some 0, for a size that they do not know.
    shape.push_back(dim.dim_value() > 0 ? Dimension{dim.dim_value()}
                                        : Dimension{.name = dim.dim_param()});
  }
  return port;
}

/// Before IR version 2, only the field that is filled tells an attribute's type.
pb::AttributeProto::AttributeType type_of(const pb::AttributeProto& proto) {
  using Proto = pb::AttributeProto;
  if (proto.type() != Proto::UNDEFINED) return proto.type();
  if (proto.has_i()) return Proto::INT;
  if (proto.has_f()) return Proto::FLOAT;
  if (proto.has_s()) return Proto::STRING;
  if (proto.has_t()) return Proto::TENSOR;
  if (proto.has_g()) return Proto::GRAPH;
  if (!proto.ints().empty()) return Proto::INTS;
  if (!proto.floats().empty()) return Proto::FLOATS;
  if (!proto.strings().empty()) return Proto::STRINGS;
  fail("it has neither a type nor a value");
}

Metadata read_metadata(const pb::ModelProto& model, const Opsets& opsets) {
  Metadata metadata{
      .name = model.graph().name(),
      .description = model.doc_string().empty() ? model.graph().doc_string() : model.doc_string(),
      .producer = model.producer_name(),
      .producer_version = model.producer_version(),
      .model_version = model.model_version(),
      .ir_version = model.ir_version(),
      .domain = model.domain(),
      .graph_description = model.graph().doc_string(),
  };
  for (const auto& [domain, version] : opsets) {
    metadata.opsets.emplace(domain.empty() ? kStandardDomain : domain, version);
  }
  for (const auto& entry : model.metadata_props()) metadata.properties[entry.key()] = entry.value();
  return metadata;
}

/// Copies a parsed model into plain values, reading each tensor on the way.
class DocumentReader {
 public:
  DocumentReader(TensorDecoder& tensors, int threads) : tensors_(tensors), threads_(threads) {}

  Document read(const pb::ModelProto& model) && {
    Document document{.opsets = read_opsets(model.opset_import())};
    if (document.opsets.empty()) document.opsets[""] = 1;  // See `require_whole_model`.
    opsets_ = document.opsets;
    document.graph = read_graph(model.graph());
    for (const auto& function : model.functions()) {
      document.functions.push_back(in("function", function.name(),
                                      [&] { return read_function(function, document.opsets); }));
    }
    document.metadata = read_metadata(model, document.opsets);
    document.metadata.operator_counts = std::move(operator_counts_);
    document.metadata.weight_bytes = tensors_.bytes_decoded();
    document.gaps = std::move(gaps_);
    return document;
  }

 private:
  /// As `in`, but what is unsupported becomes a gap, so that reading goes on and finds them all.
  template <class T, class Read>
  T or_gap(std::string_view kind, std::string_view name, const T& placeholder, const Read& read) {
    try {
      return in(kind, name, read);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::Unsupported) throw;
      gaps_.emplace_back(error.what());
      return placeholder;
    }
  }

  std::vector<Port> read_ports(std::string_view kind, const Repeated<pb::ValueInfoProto>& protos) {
    std::vector<Port> ports;
    for (const auto& proto : protos) {
      ports.push_back(or_gap(kind, proto.name(), Port{proto.name()},
                             [&] { return read_type(proto.type(), proto.name()); }));
    }
    return ports;
  }

  GraphDef read_graph(const pb::GraphProto& proto) {
    GraphDef graph{
        .name = proto.name(),
        .inputs = read_ports("input", proto.input()),
        .outputs = read_ports("output", proto.output()),
    };
    graph.nodes = read_nodes(proto.node());
    const auto add = [&](const std::string& name, const auto& read) {
      graph.initializers.emplace_back(name, or_gap("initializer", name, Constant::of({}), read));
    };
    auto constants = read_initializers(proto, tensors_, threads_);
    for (int index = 0; index < proto.initializer_size(); ++index) {
      add(proto.initializer(index).name(), [&] { return constants[index].get(); });
    }
    for (const auto& sparse : proto.sparse_initializer()) {
      add(sparse.values().name(), [&] { return Constant::of(tensors_.decode(sparse)); });
    }
    return graph;
  }

  FunctionDef read_function(const pb::FunctionProto& proto, const Opsets& models) {
    opsets_ = read_opsets(proto.opset_import());
    opsets_.insert(models.begin(), models.end());
    FunctionDef function{
        .domain = canonical_domain(proto.domain()),
        .name = proto.name(),
        .overload = proto.overload(),
        .opsets = read_opsets(proto.opset_import()),
        .defaults = read_attributes("function", proto.name(), proto.attribute_proto()),
        .body = {.name = proto.name(), .nodes = read_nodes(proto.node())},
    };
    for (const std::string& name : proto.input()) function.body.inputs.push_back({name});
    for (const std::string& name : proto.output()) function.body.outputs.push_back({name});
    return function;
  }

  std::vector<NodeDef> read_nodes(const Repeated<pb::NodeProto>& protos) {
    std::vector<NodeDef> nodes;
    nodes.reserve(protos.size());
    for (const auto& proto : protos) {
      poll_cancellation();
      NodeDef& node = nodes.emplace_back(NodeDef{
          .name = proto.name(),
          .domain = canonical_domain(proto.domain()),
          .type = proto.op_type(),
          .overload = proto.overload(),
          .inputs = to_vector(proto.input()),
          .outputs = to_vector(proto.output()),
          .attributes = read_attributes(proto.op_type(), proto.name(), proto.attribute()),
      });
      node.opset = opsets_[node.domain];
      ++operator_counts_[node.domain.empty() ? node.type : cat(node.domain, '.', node.type)];
    }
    return nodes;
  }

  Attributes read_attributes(std::string_view kind, std::string_view owner,
                             const Repeated<pb::AttributeProto>& protos) {
    Attributes attributes;
    attributes.reserve(protos.size());
    for (const auto& proto : protos) {
      const auto read = [&] {
        return in("attribute", proto.name(), [&] { return read_attribute(proto); });
      };
      attributes.emplace_back(proto.name(), or_gap(kind, owner, unread_, read));
    }
    return attributes;
  }

  Attribute read_attribute(const pb::AttributeProto& proto) {
    using Proto = pb::AttributeProto;
    if (!proto.ref_attr_name().empty()) return AttributeReference{proto.ref_attr_name()};
    switch (type_of(proto)) {
      case Proto::INT: return proto.i();
      case Proto::FLOAT: return proto.f();
      case Proto::STRING: return proto.s();
      case Proto::TENSOR: return tensors_.decode(proto.t());
      case Proto::SPARSE_TENSOR: return tensors_.decode(proto.sparse_tensor());
      case Proto::GRAPH: return read_subgraph(proto.g());
      case Proto::TYPE_PROTO: return read_type(proto.tp(), "");
      case Proto::INTS: return to_vector(proto.ints());
      case Proto::FLOATS: return to_vector(proto.floats());
      case Proto::STRINGS: return to_vector(proto.strings());
      default: unsupported("lists of tensors, graphs or types are not supported");
    }
  }

  std::shared_ptr<GraphDef> read_subgraph(const pb::GraphProto& proto) {
    if (++depth_ > limits::kSubgraphDepth) {
      fail("graphs nest too deeply: the limit is ", limits::kSubgraphDepth);
    }
    auto graph = std::make_shared<GraphDef>(read_graph(proto));
    --depth_;
    return graph;
  }

  TensorDecoder& tensors_;
  int threads_;
  std::map<std::string, std::int64_t> operator_counts_;
  std::vector<std::string> gaps_;
  Opsets opsets_;  // Of the graph or function being read.
  const Attribute unread_ = Tensor();
  int depth_ = 0;
};

/// Protobuf takes almost any bytes for some message, and a cut between fields goes unnoticed.
void require_whole_model(const pb::ModelProto& model) {
  if (!model.has_graph()) fail("it holds no graph, so it is truncated or is not an ONNX model");
  // Before IR version 3 there were no imports, and every model used opset 1.
  const bool predates_imports = model.ir_version() == 1 || model.ir_version() == 2;
  if (model.opset_import().empty() && !predates_imports) {
    fail("it imports no operator set, so it is truncated or is not an ONNX model");
  }
}

Payloads parse_model(const ByteSource& source, pb::ModelProto& model) {
  return parse_as("an ONNX model", source, [&] {
    try {
      Payloads payloads = parse_without_payloads(source, model);
      require_whole_model(model);
      return payloads;
    } catch (const Error& error) {
      // Writers put the IR version first. Without it, talk of damage would mislead.
      if (error.kind() != Error::Kind::Invalid || source.read({0, 1}) == "\x08") throw;
      fail("it is not an ONNX model");
    }
  });
}

/// Two bytes of a file can parse into two hundred, so they are held to the memory limit.
google::protobuf::ArenaOptions charged_to_job() {
  google::protobuf::ArenaOptions options;
  options.block_alloc = [](size_t bytes) {
    poll_cancellation();
    auto block = std::make_unique_for_overwrite<std::byte[]>(bytes);
    Job::heap().charge(bytes);
    return static_cast<void*>(block.release());
  };
  options.block_dealloc = [](void* block, size_t bytes) {
    delete[] static_cast<std::byte*>(block);
    Job::heap().refund(bytes);
  };
  return options;
}

Document read_model(const ByteSource& source, ExternalData external, int threads = 1) {
  google::protobuf::Arena arena(charged_to_job());
  auto& model = *google::protobuf::Arena::Create<pb::ModelProto>(&arena);
  const Payloads payloads = parse_model(source, model);
  for (const auto& input : model.graph().input()) {
    if (is_blank(input.type())) fail("input ", quote(input.name()), " has no type");
  }
  TensorDecoder tensors(source, payloads, external);
  return DocumentReader(tensors, threads).read(model);
}

}  // namespace

Document read_document(const std::filesystem::path& path, int threads) {
  return in("cannot load", path.native(),
            [&] { return read_model(ByteSource(path), ExternalData::beside(path), threads); });
}

Document read_document_alone(const std::filesystem::path& path) {
  return in("cannot load", path.native(),
            [&] { return read_model(ByteSource(path), ExternalData::skipped()); });
}

Document read_document(std::span<const std::byte> bytes,
                       const std::filesystem::path& external_data_folder, int threads) {
  return at_place([] { return "cannot load the model"; },
                  [&] {
                    return read_model(ByteSource(bytes),
                                      ExternalData::in_folder(external_data_folder), threads);
                  });
}

}  // namespace infer::onnx
