#include "loaders/onnx/reader.h"

#include <gmock/gmock.h>
#include <onnx/onnx_pb.h>
#include <sys/stat.h>

#include <numeric>

#include "core/limits.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/onnx_builder.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

namespace pb = ::onnx;
using onnx::Document;
using onnx::read_document;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using Proto = pb::TensorProto;

Document read(const OnnxBuilder& model) { return read_document(model.bytes(), {}); }

std::string error_reading(const OnnxBuilder& model) {
  return error_of([&] {
    for (const std::string& gap : read(model).gaps) throw Error(gap);
  });
}

/// Large enough that parsing leaves it in the file.
Tensor ramp(float first, std::int64_t size = 5000) {
  Floats values(size);
  std::iota(values.begin(), values.end(), first);
  return Tensor::copy(values, {size});
}

/// A model whose one initializer is filled in by hand.
struct OneTensor {
  OneTensor(int data_type, const Ints& dims) {
    proto.set_name("w");
    proto.set_data_type(data_type);
    proto.mutable_dims()->Assign(dims.begin(), dims.end());
  }

  Tensor decoded() const { return read(model).graph.initializers.at(0).second.values(); }
  std::string error() const { return error_reading(model); }

  OnnxBuilder model;
  Proto& proto = *model.proto().mutable_graph()->add_initializer();
};

Tensor from_raw(int data_type, std::int64_t count, const std::string& bytes) {
  const OneTensor tensor(data_type, {count});
  tensor.proto.set_raw_data(bytes);
  return tensor.decoded();
}

Tensor from_int32s(int data_type, std::int64_t count, const std::vector<int>& entries) {
  const OneTensor tensor(data_type, {count});
  tensor.proto.mutable_int32_data()->Assign(entries.begin(), entries.end());
  return tensor.decoded();
}

Floats as_floats(const Tensor& tensor) { return elements<float>(tensor.cast(DType::F32)); }

TEST(Reader, ReadsPortsAsDeclared) {
  OnnxBuilder m;
  m.input("x", DType::F16, {"batch", 3, "", -1, 0});
  m.input("scalar", DType::I64, {});
  m.input("open", DType::Bool);
  m.proto().mutable_graph()->add_output()->set_name("untyped");
  const onnx::GraphDef graph = read(m).graph;
  EXPECT_EQ(graph.inputs.at(0).dtype, DType::F16);
  EXPECT_EQ(declared_shape(graph.inputs.at(0)), "batch x 3 x ? x ? x ?");
  EXPECT_EQ(declared_shape(graph.inputs.at(1)), "scalar");
  EXPECT_FALSE(graph.inputs.at(2).shape);
  EXPECT_FALSE(graph.outputs.at(0).shape);
}

TEST(Reader, RefusesInputsThatAreNotTensors) {
  OnnxBuilder m;
  m.input("x");
  EXPECT_THAT(error_reading(m), HasSubstr("input \"x\" has no type"));
  pb::TypeProto& type = *m.proto().mutable_graph()->mutable_input(0)->mutable_type();
  type.mutable_sparse_tensor_type();
  EXPECT_THAT(read(m).gaps, ElementsAre(HasSubstr("input \"x\": sparse and opaque types are not")));
  type.mutable_tensor_type()->set_elem_type(Proto::COMPLEX64);
  EXPECT_THAT(read(m).gaps, ElementsAre(HasSubstr("complex")));
}

TEST(Reader, ReadsNodesAndAttributes) {
  OnnxBuilder m;
  m.node_into({"y", ""}, "ai.onnx.Op", {"", "x"},
              {{"i", -7},
               {"f", 0.5},
               {"s", "same"},
               {"is", Ints{1, 2}},
               {"fs", Floats{3}},
               {"ss", Strings{"a", ""}},
               {"none", Ints{}},
               {"t", ramp(1, 2)}});
  const onnx::NodeDef node = read(m).graph.nodes.at(0);
  EXPECT_EQ(node.domain, "");
  EXPECT_EQ(node.type, "Op");
  EXPECT_THAT(node.inputs, ElementsAre("", "x"));
  EXPECT_THAT(node.outputs, ElementsAre("y", ""));
  const std::map attributes(node.attributes.begin(), node.attributes.end());
  EXPECT_EQ(std::get<std::int64_t>(attributes.at("i")), -7);
  EXPECT_EQ(std::get<float>(attributes.at("f")), 0.5);
  EXPECT_EQ(std::get<std::string>(attributes.at("s")), "same");
  EXPECT_THAT(std::get<Ints>(attributes.at("is")), ElementsAre(1, 2));
  EXPECT_THAT(std::get<Floats>(attributes.at("fs")), ElementsAre(3));
  EXPECT_THAT(std::get<Strings>(attributes.at("ss")), ElementsAre("a", ""));
  EXPECT_THAT(std::get<Ints>(attributes.at("none")), ElementsAre());
  EXPECT_THAT(elements<float>(std::get<Tensor>(attributes.at("t"))), ElementsAre(1, 2));
}

TEST(Reader, ReadsMetadata) {
  OnnxBuilder m(17, 9);
  m.import_opset("com.example", 2);
  m.property("labels", "a,b");
  m.proto().set_producer_name("maker");
  m.proto().set_doc_string("words");
  m.weight(ramp(0, 10));
  m.weight(Tensor::zeros(DType::I4, {5}));
  OnnxGraph body;
  body.node("Relu", {"x"});
  m.node("Relu", {"x"});
  m.node("com.example.Twice", {}, {{"body", body}});
  const Document document = read(m);
  const Metadata& metadata = document.metadata;
  EXPECT_EQ(metadata.producer, "maker");
  EXPECT_EQ(metadata.description, "words");
  EXPECT_EQ(metadata.ir_version, 9);
  EXPECT_EQ(metadata.weight_bytes, 43);
  EXPECT_THAT(metadata.opsets, ElementsAre(Pair("ai.onnx", 17), Pair("com.example", 2)));
  EXPECT_THAT(document.opsets, ElementsAre(Pair("", 17), Pair("com.example", 2)));
  EXPECT_THAT(metadata.properties, ElementsAre(Pair("labels", "a,b")));
  EXPECT_THAT(metadata.operator_counts, ElementsAre(Pair("Relu", 2), Pair("com.example.Twice", 1)));
}

TEST(Reader, FindsLargeTensorsWhereverTheyLie) {
  OnnxGraph body;
  body.weight(ramp(1));
  OnnxBuilder m;
  m.weight(ramp(2, 3));
  m.weight(ramp(3));
  m.node("If", {}, {{"then_branch", body}});
  m.node("Constant", {}, {{"value", ramp(4)}});
  pb::FunctionProto& function = *m.proto().add_functions();
  function.add_input("x");
  *function.add_node() = m.proto().graph().node(1);
  *function.add_attribute_proto() = function.node(0).attribute(0);
  function.add_node()->add_attribute()->set_ref_attr_name("value");

  const TempFolder folder;
  const Document document = read_document(m.save(folder / "model.onnx"));
  const auto first_attribute = [](const onnx::NodeDef& node) {
    return node.attributes.at(0).second;
  };
  const auto expect_ramp = [](const onnx::Attribute& value, float first) {
    EXPECT_EQ(elements<float>(std::get<Tensor>(value)), elements<float>(ramp(first)));
  };
  const auto& [name, nodes, inputs, outputs, initializers] = document.graph;
  const auto subgraph = std::get<std::shared_ptr<onnx::GraphDef>>(first_attribute(nodes.at(0)));
  expect_ramp(subgraph->initializers.at(0).second.values(), 1);
  EXPECT_THAT(elements<float>(initializers.at(0).second.values()), ElementsAre(2, 3, 4));
  expect_ramp(initializers.at(1).second.values(), 3);
  expect_ramp(first_attribute(nodes.at(1)), 4);
  const onnx::FunctionDef& read_back = document.functions.at(0);
  EXPECT_EQ(read_back.body.inputs.at(0).name, "x");
  expect_ramp(first_attribute(read_back.body.nodes.at(0)), 4);
  expect_ramp(read_back.defaults.at(0).second, 4);
  EXPECT_EQ(std::get<onnx::AttributeReference>(first_attribute(read_back.body.nodes.at(1))).name,
            "value");
}

TEST(Reader, KeepsTheOrderOfManyNodes) {
  OnnxBuilder m;
  for (int i = 0; i < 20000; ++i) {
    m.node_into({std::to_string(i)}, "Constant", {}, {{"value", ramp(0, i % 997 == 0 ? 2000 : 1)}});
  }
  const Document document = read(m);
  ASSERT_EQ(document.graph.nodes.size(), 20000);
  for (int i = 0; i < 20000; ++i) ASSERT_EQ(document.graph.nodes[i].outputs[0], std::to_string(i));
}

TEST(Reader, LimitsTheNestingOfGraphs) {
  const auto nested = [](int depth, const Tensor& weight) {
    OnnxGraph inner;
    inner.output(inner.weight(weight), DType::F32, {1});
    for (int level = 1; level < depth; ++level) {
      OnnxGraph outer;
      outer.node("If", {}, {{"then_branch", inner}});
      inner = outer;
    }
    OnnxBuilder m;
    m.node("If", {}, {{"then_branch", inner}});
    return m;
  };
  for (const Tensor& weight : {ramp(0, 1), ramp(0)}) {
    EXPECT_EQ(read(nested(limits::kSubgraphDepth, weight)).metadata.operator_counts.at("If"),
              limits::kSubgraphDepth);
    for (const int depth : {limits::kSubgraphDepth + 1, 200}) {
      EXPECT_THAT(error_reading(nested(depth, weight)), HasSubstr("nest too deeply"));
    }
  }
}

TEST(ReaderTensors, ReadsEveryType) {
  for (int number = 0; number < static_cast<int>(DType::String); ++number) {
    const auto dtype = static_cast<DType>(number);
    OnnxBuilder m;
    m.weight(Tensor::copy({1.F, 1.F, 1.F}, {3}).cast(dtype));
    const Tensor tensor = read(m).graph.initializers.at(0).second.values();
    EXPECT_EQ(tensor.dtype(), dtype);
    EXPECT_THAT(as_floats(tensor), ElementsAre(1, 1, 1)) << name_of(dtype);
  }
}

TEST(ReaderTensors, UnpacksTypesNarrowerThanAByte) {
  EXPECT_THAT(as_floats(from_raw(Proto::INT4, 3, "\x78\x0f")), ElementsAre(-8, 7, -1));
  EXPECT_THAT(as_floats(from_raw(Proto::UINT4, 3, "\x78\x0f")), ElementsAre(8, 7, 15));
  EXPECT_THAT(as_floats(from_raw(Proto::INT2, 5, "\xe4\x02")), ElementsAre(0, 1, -2, -1, -2));
  EXPECT_THAT(as_floats(from_raw(Proto::UINT2, 5, "\xe4\x02")), ElementsAre(0, 1, 2, 3, 2));
  EXPECT_THAT(as_floats(from_raw(Proto::FLOAT4E2M1, 2, "\xf1")), ElementsAre(0.5, -6));
  EXPECT_THAT(as_floats(from_int32s(Proto::INT4, 3, {0x78, 0x0f})), ElementsAre(-8, 7, -1));
}

TEST(ReaderTensors, MakesEveryTrueOne) {
  for (const Tensor& tensor : {from_raw(Proto::BOOL, 3, std::string("\0\xff\2", 3)),
                               from_int32s(Proto::BOOL, 3, {0, 256, -1})}) {
    EXPECT_THAT(elements<std::uint8_t>(Tensor::borrow(tensor.data(), DType::U8, {3})),
                ElementsAre(0, 1, 1));
  }
}

TEST(ReaderTensors, ReadsTypedFields) {
  EXPECT_THAT(as_floats(from_int32s(Proto::FLOAT16, 2, {0x3c00, 0xc000})), ElementsAre(1, -2));
  EXPECT_THAT(as_floats(from_int32s(Proto::INT8, 2, {-128, 5})), ElementsAre(-128, 5));

  const OneTensor uint32s(Proto::UINT32, {});
  uint32s.proto.add_uint64_data(4000000000);
  EXPECT_THAT(elements<std::uint32_t>(uint32s.decoded()), ElementsAre(4000000000));
  const OneTensor int64s(Proto::INT64, {1});
  int64s.proto.add_int64_data(INT64_MIN);
  EXPECT_THAT(elements<std::int64_t>(int64s.decoded()), ElementsAre(INT64_MIN));
  const OneTensor strings(Proto::STRING, {1});
  strings.proto.add_string_data("word");
  EXPECT_THAT(elements<std::string>(strings.decoded()), ElementsAre("word"));

  for (const int size : {0, 2, 5000}) {
    const Floats values = elements<float>(ramp(1, size));
    const OneTensor floats(Proto::FLOAT, {size});
    floats.proto.mutable_float_data()->Assign(values.begin(), values.end());
    EXPECT_EQ(elements<float>(floats.decoded()), values);
    const OneTensor doubles(Proto::DOUBLE, {size});
    doubles.proto.mutable_double_data()->Assign(values.begin(), values.end());
    EXPECT_EQ(as_floats(doubles.decoded()), values);
  }
}

TEST(ReaderTensors, RequiresValuesToFitTheShapeExactly) {
  for (const int bytes : {4, 20, 8000}) {
    const OneTensor tensor(Proto::FLOAT, {2, 2});
    tensor.proto.set_raw_data(std::string(bytes, 'x'));
    EXPECT_THAT(tensor.error(), HasSubstr("initializer \"w\": it holds " + std::to_string(bytes) +
                                          " bytes, but float32 2x2 needs 16"));
    tensor.proto.add_float_data(1);
    EXPECT_THAT(tensor.error(), HasSubstr("more than one field"));
  }
  EXPECT_THAT(OneTensor(Proto::FLOAT, {1 << 20, 1 << 20}).error(), HasSubstr("holds 0 values"));
  EXPECT_THAT(OneTensor(Proto::FLOAT, {INT64_MAX, 2}).error(), HasSubstr("overflows"));
  EXPECT_THAT(OneTensor(Proto::FLOAT, {-1}).error(), HasSubstr("negative"));
  EXPECT_THAT(OneTensor(99, {}).error(), HasSubstr("type number 99"));
  EXPECT_THAT(error_of([] { from_raw(Proto::STRING, 1, std::string(32, 'x')); }),
              HasSubstr("strings cannot"));
}

OnnxBuilder sparse_model(const Ints& indices, const Shape& indices_shape) {
  OnnxBuilder parts;
  parts.weight("w", Tensor::copy({5.F, 6.F}, {2}));
  parts.weight(Tensor::copy(indices, indices_shape));
  OnnxBuilder m;
  pb::SparseTensorProto& sparse = *m.proto().mutable_graph()->add_sparse_initializer();
  *sparse.mutable_values() = parts.proto().graph().initializer(0);
  *sparse.mutable_indices() = parts.proto().graph().initializer(1);
  sparse.add_dims(2);
  sparse.add_dims(3);
  return m;
}

TEST(ReaderTensors, MakesSparseTensorsDense) {
  for (const OnnxBuilder& m : {sparse_model({1, 5}, {2}), sparse_model({0, 1, 1, 2}, {2, 2})}) {
    const auto [name, constant] = read(m).graph.initializers.at(0);
    const Tensor tensor = constant.values();
    EXPECT_EQ(name, "w");
    EXPECT_THAT(tensor.shape(), ElementsAre(2, 3));
    EXPECT_THAT(elements<float>(tensor), ElementsAre(0, 5, 0, 0, 0, 6));
  }
  EXPECT_THAT(error_reading(sparse_model({1, 6}, {2})), HasSubstr("index 6 lies outside 2x3"));
  EXPECT_THAT(error_reading(sparse_model({0, 3, 1, 2}, {2, 2})), HasSubstr("index 3"));
  EXPECT_THAT(error_reading(sparse_model({1, 1}, {2})), HasSubstr("do not ascend"));
  EXPECT_THAT(error_reading(sparse_model({1}, {1})), HasSubstr("must be int64 2 or 2x2"));
}

TEST(ReaderFiles, NamesTheFileAndWhatItReallyIs) {
  const TempFolder folder;
  const auto expect_error = [&](const std::filesystem::path& path, const std::string& cause) {
    EXPECT_THAT(error_of([&] { read_document(path); }),
                AllOf(HasSubstr(path.native()), HasSubstr(cause)));
  };
  const auto file = [&](std::string_view bytes) { return write_file(folder / "m.onnx", bytes); };
  expect_error(folder / "absent.onnx", "No such file");
  expect_error(folder.path(), "a folder");
  expect_error(file(""), "empty");
  expect_error(file("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"), "Git LFS");
  expect_error(file("\n<!DOCTYPE html><title>404</title>"), "HTML");
  expect_error(file("PK\3\4 archive/data.pkl"), "PyTorch checkpoint");
  expect_error(file("Entry not found"), "it is not an ONNX model");
  save_tensor_proto(folder / "input_0.pb", "x", ramp(0));
  expect_error(folder / "input_0.pb", "another kind of file");
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  expect_error(folder / "pipe", "not a regular file");
}

OnnxBuilder small_whole_model() {
  OnnxBuilder m;
  m.output(m.node("Add", {m.input("x", DType::F32, {"n"}), m.weight(ramp(0, 1100))}));
  return m;
}

TEST(ReaderFiles, CallsEveryTruncationOne) {
  const std::vector<std::byte> bytes = small_whole_model().bytes();
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_THAT(error_of([&] { read_document(std::span(bytes).first(size), {}); }),
                HasSubstr("truncated"))
        << size;
  }
}

TEST(ReaderFiles, ThrowsOnlyErrorForDamagedBytes) {
  const std::vector<std::byte> whole = small_whole_model().bytes();
  int rejected = 0;
  for (std::size_t position = 0; position < whole.size(); ++position) {
    for (const int flip : {0x01, 0x08, 0x80, 0xff}) {
      std::vector<std::byte> bytes = whole;
      bytes[position] ^= static_cast<std::byte>(flip);
      rejected += error_of([&] { read_document(bytes, {}); }).starts_with("cannot load") ? 1 : 0;
    }
  }
  EXPECT_GT(rejected, 0);
}

TEST(Reader, NarrowsWeightsAsItReadsThemOnAnyNumberOfThreads) {
  // One fits bfloat16, one float16, and one all but its last element.
  const Tensor floats = random_floats({700, 1000});
  const Tensor brain = floats.cast(DType::BF16).cast(DType::F32);
  const std::vector<std::pair<Tensor, DType>> weights{
      {brain, DType::BF16},
      {floats.cast(DType::F16).cast(DType::F32), DType::F16},
      {with_element(brain, -1, 0.1F), DType::F32}};
  OnnxBuilder m;
  for (const auto& [values, stored] : weights) m.output(m.weight(values));
  for (const int threads : {1, 3}) {
    const Document document = read_document(m.bytes(), {}, threads);
    for (size_t index = 0; index < weights.size(); ++index) {
      const Constant& constant = document.graph.initializers.at(index).second;
      EXPECT_EQ(constant.weight->dtype(), weights[index].second);
      EXPECT_TRUE(have_same_bits(constant.values(), weights[index].first));
    }
  }
}

}  // namespace
}  // namespace infer::test
