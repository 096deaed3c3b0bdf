#include "fuzz/cases.h"

#include <onnx/defs/parser.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <set>

#include "infer/context.h"

namespace infer::fuzz {
namespace {

using Type = pb::TensorProto;

/// Larger tensors would take time, and reach no more code.
constexpr int kMostElements = 1 << 15;

pb::ModelProto parse_case(std::string text, const std::string& opset) {
  text.insert(text.find(") {") + 1, " => ()");
  text = R"(<ir_version: 10, opset_import: ["": )" + opset + R"(, "ai.onnx.ml": 5, "local": 1,
      "com.microsoft": 1, "ai.onnx.preview": 1, "ai.onnx.preview.training": 1]> g )" +
         text;
  pb::ModelProto model;
  if (const auto status = pb::OnnxParser::Parse(model, text.c_str()); !status.IsOK()) {
    throw std::invalid_argument(status.ErrorMessage());
  }
  pb::GraphProto& graph = *model.mutable_graph();
  Dice dice(text.size());
  for (const pb::ValueInfoProto& input : std::exchange(*graph.mutable_input(), {})) {
    if (std::ranges::count(graph.initializer(), input.name(), &Type::name) > 0) continue;
    Type& tensor = *graph.add_initializer();
    tensor.set_name(input.name());
    const auto& type = input.type().tensor_type();
    tensor.set_data_type(type.elem_type());
    for (const auto& dim : type.shape().dim()) tensor.add_dims(dim.dim_value());
    fill(tensor, dice);
    if (std::islower(input.name()[0])) declare(tensor, dice.one_in(2), *graph.add_input());
  }
  declare_outputs(graph);
  return model;
}

void add_element(Type& tensor, Dice& dice) {
  static constexpr std::array kWords = {"a", "b", "", "one two", "Grüße a", "12"};
  const auto fraction = [&] { return static_cast<float>(dice.below(2001) - 1000) / 999; };
  switch (tensor.data_type()) {
    case Type::FLOAT: return tensor.add_float_data(fraction());
    case Type::DOUBLE: return tensor.add_double_data(fraction());
    case Type::STRING: return tensor.add_string_data(dice.pick(kWords));
    case Type::INT64: return tensor.add_int64_data(dice.below(3));
    case Type::UINT32:
    case Type::UINT64: return tensor.add_uint64_data(dice.below(3));
    case Type::INT32: return tensor.add_int32_data(dice.below(3));
    case Type::BOOL: return tensor.add_int32_data(dice.below(2));
    case Type::FLOAT16:
    case Type::BFLOAT16: return tensor.add_int32_data(0x3800 + dice.below(0x800));
    default: return tensor.add_int32_data(dice.below(128));
  }
}

bool is_identical(const Tensor& first, const Tensor& second) {
  if (first.dtype() != second.dtype() || first.shape() != second.shape()) return false;
  const Tensor a = first.contiguous();
  const Tensor b = second.contiguous();
  if (a.size() == 0) return true;
  if (is_container(a.dtype())) return std::ranges::equal(a.items(), b.items(), is_identical);
  if (is_plain(a.dtype())) return std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
  return std::ranges::equal(a.values<std::string>(), b.values<std::string>());
}

}  // namespace

std::vector<pb::ModelProto> read_cases(const std::string& name) {
  std::vector<pb::ModelProto> cases;
  std::ifstream file(INFER_SOURCE_DIR "/tests/fuzz/" + name);
  std::string opset;
  for (std::string text; getline(file, text);) {
    for (std::string more; file.peek() == ' ' && getline(file, more);) text += more;
    if (text.starts_with("opset ")) opset = text.substr(text.find(' '));
    if (text.starts_with('(')) cases.push_back(parse_case(text, opset));
  }
  if (cases.empty()) throw std::runtime_error("there are no cases in " + name);
  return cases;
}

void fill(Type& tensor, Dice& dice) {
  double count = 1;
  for (const std::int64_t size : tensor.dims()) count *= static_cast<double>(size);
  if (count > kMostElements) return;
  Type fresh;
  fresh.set_name(tensor.name());
  fresh.set_data_type(tensor.data_type());
  *fresh.mutable_dims() = tensor.dims();
  const int type = tensor.data_type();
  if (type >= Type::UINT4 && type <= Type::FLOAT4E2M1) count /= 2;
  if (type == Type::UINT2 || type == Type::INT2) count /= 4;
  for (int made = 0; made < count; ++made) add_element(fresh, dice);
  tensor = std::move(fresh);
}

void declare(const Type& tensor, bool open, pb::ValueInfoProto& input) {
  input.set_name(tensor.name());
  auto& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(tensor.data_type());
  type.mutable_shape()->clear_dim();
  for (const std::int64_t size : tensor.dims()) {
    type.mutable_shape()->add_dim()->set_dim_value(open ? -1 : size);
  }
}

void declare_outputs(pb::GraphProto& graph) {
  std::set<std::string> taken = {""};
  for (const pb::NodeProto& node : graph.node()) {
    taken.insert(node.input().begin(), node.input().end());
  }
  graph.clear_output();
  for (const pb::NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) {
      if (taken.insert(name).second) graph.add_output()->set_name(name);
    }
  }
}

Case::Case(const std::string& bytes) : file(bytes) {
  pb::ModelProto model;
  if (!model.ParseFromString(bytes)) return;
  // The inputs are decoded by a model that only returns them.
  pb::ModelProto giver;
  giver.add_opset_import()->set_version(21);
  pb::GraphProto& graph = *model.mutable_graph();
  for (Type& tensor : std::exchange(*graph.mutable_initializer(), {})) {
    const bool is_fed =
        std::ranges::count(graph.input(), tensor.name(), &pb::ValueInfoProto::name) > 0;
    if (is_fed) giver.mutable_graph()->add_output()->set_name(tensor.name());
    *(is_fed ? *giver.mutable_graph() : graph).add_initializer() = std::move(tensor);
  }
  if (giver.has_graph()) {
    file = giver.SerializeAsString();
    inputs = Context(Model::from_bytes(this->model(), {.threads = 1, .optimize = false})).run({});
  }
  file = model.SerializeAsString();
}

NamedTensors resized(const NamedTensors& inputs, std::int64_t new_size, Dice& dice) {
  NamedTensors others;
  const Shape shape = inputs.empty() ? Shape() : inputs.at(dice.below(inputs.size())).shape();
  if (shape.empty()) return inputs;
  const std::int64_t old_size = dice.pick(shape);
  for (auto [name, tensor] : inputs) {
    for (int axis = 0; axis < tensor.rank() && tensor.size() > 0 && tensor.size() < kMostElements;
         ++axis) {
      if (tensor.shape()[axis] == old_size) tensor = tensor.resized(axis, new_size);
    }
    others.set(name, tensor);
  }
  return others;
}

bool are_identical(const NamedTensors& a, const NamedTensors& b) {
  const auto tensor = &NamedTensors::Entry::second;
  return std::ranges::equal(a, b, is_identical, tensor, tensor);
}

}  // namespace infer::fuzz
