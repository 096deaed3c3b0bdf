// The fuzz target for the parsers of files. A case is a byte that chooses the format, a byte that
// chooses the model's inputs, and the file. Images, sound and zip archives are left out, since
// other projects' libraries decode them.

#include <algorithm>
#include <array>
#include <sstream>

#include "files/input_files.h"
#include "files/output_files.h"
#include "fuzz/cases.h"
#include "infer/infer.h"
#include "support/files.h"

namespace infer::fuzz {
namespace {

using Ports = std::vector<Port>;

constexpr std::array kExtensions = {".npy", ".safetensors", ".json", ".csv", ".pb", ".onnx"};
enum Format : char { kNpy, kSafetensors, kJson, kCsv, kProto, kOnnx };
enum Reader : char { kMatrix, kColumns, kAnyText, kContainers, kReaderCount };

Ports ports_of(int reader) {
  const std::vector<Dimension> rows = {{.name = "rows"}};
  if (reader == kMatrix) return {{"x", DType::F32, {{rows[0], {3}}}}};
  if (reader == kAnyText) return {{"x", DType::String}};
  if (reader == kColumns) {
    return {{"x", DType::F16, {{rows[0], {}}}},
            {"n", DType::I8, rows},
            {"s", DType::String, {{rows[0], {1}}}},
            {"b", DType::Bool, rows}};
  }
  const Port map{.name = "m", .dtype = DType::Map, .items = {{"", DType::I64}, {"", DType::F32}}};
  return {{.name = "x", .dtype = DType::Sequence, .is_optional = true, .items = {{}}}, map};
}

std::filesystem::path path_for(int format) {
  static const test::TempFolder folder;
  return folder / (std::string("case") + kExtensions.at(format));
}

std::string written(Format format, const Tensor& tensor) {
  cli::save_outputs(path_for(format), {{"x", tensor}}, {}, {});
  return test::read_file(path_for(format));
}

pb::TensorProto matrix(int type, std::int64_t rows) {
  pb::TensorProto tensor;
  tensor.set_name("x");
  tensor.set_data_type(type);
  tensor.add_dims(rows);
  tensor.add_dims(3);
  Dice dice(1);
  fill(tensor, dice);
  return tensor;
}

/// With each way of storing a weight, and one that is large enough for the reader to skip over.
std::string model_with_weights() {
  pb::ModelProto model;
  model.set_ir_version(10);
  model.add_opset_import()->set_version(21);
  pb::GraphProto& graph = *model.mutable_graph();
  *graph.add_initializer() = matrix(pb::TensorProto::FLOAT, 342);
  graph.add_output()->set_name("x");

  pb::TensorProto& outside = *graph.add_initializer();
  outside.set_name("outside");
  outside.set_data_type(pb::TensorProto::INT4);
  outside.add_dims(3);
  outside.set_data_location(pb::TensorProto::EXTERNAL);
  for (const auto& [key, value] :
       {std::pair("location", "case.onnx"), {"offset", "10"}, {"length", "2"}}) {
    auto& entry = *outside.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }

  pb::SparseTensorProto& sparse = *graph.add_sparse_initializer();
  sparse.add_dims(4);
  for (pb::TensorProto* part : {sparse.mutable_values(), sparse.mutable_indices()}) {
    part->set_name("sparse");
    part->set_data_type(pb::TensorProto::INT64);
    part->add_dims(1);
    part->set_raw_data(std::string(8, '\0'));
  }
  return model.SerializeAsString();
}

void read(int format, int reader, const std::filesystem::path& path) {
  if (format == kOnnx) {
    const ModelOptions options{.threads = 1, .memory_limit = 16 << 20};
    check(path, options);
    Model::load(path, options);
    return;
  }
  const cli::Inputs inputs = cli::read_input_files({.files = {path}}, ports_of(reader));
  cli::save_outputs(path_for(kJson), inputs.tensors, {}, {});
}

}  // namespace

const std::vector<std::string>& seeds() {
  static const std::vector<std::string> cases = [] {
    const Tensor numbers = Tensor::copy({1.5F, -2.F, 0.F, 4.F, 5.F, 6e9F}, {2, 3});
    const Tensor words = Tensor::copy<std::string>({"one", "Grüße", ""}, {3});
    std::vector<std::string> all;
    const auto add = [&](Format format, Reader reader, const std::string& file) {
      all.push_back(std::string{format, reader} + file);
    };
    for (const Format format : {kNpy, kSafetensors, kJson, kCsv}) {
      add(format, kMatrix, written(format, numbers));
    }
    add(kNpy, kAnyText, written(kNpy, words));
    add(kSafetensors, kMatrix, written(kSafetensors, numbers.cast(DType::BF16)));
    add(kJson, kColumns, R"([{"x": [1, "NaN"], "n": -3, "s": "\u00e9", "b": true}])");
    add(kJson, kContainers, R"({"x": [[1, 2], [[3.5e2]]], "m": {"1": 0.5, "-7": 2}})");
    add(kCsv, kMatrix, "A title\n\na;b;c\n1,5;-2e3;\n\"3\";nan;4\n");
    add(kCsv, kColumns, "x0,x1,n,s,b\r\n1.5,2,3,\"a \"\"b\"\"\nc\",true\r\n0,-1,4,'=d,0\r\n");
    add(kProto, kMatrix, matrix(pb::TensorProto::FLOAT16, 2).SerializeAsString());
    add(kProto, kAnyText, matrix(pb::TensorProto::STRING, 2).SerializeAsString());
    add(kOnnx, kMatrix, model_with_weights());
    return all;
  }();
  return cases;
}

std::string mutate(const std::string& bytes, Dice& dice) {
  static constexpr std::array kTokens = {"0",     "-1", "99999999", "9223372036854775807",
                                         "1e999", ",",  "\"",       "\n",
                                         "[",     "]",  "{}",       "\xff"};
  if (bytes.empty()) return dice.pick(seeds());
  std::string changed = bytes;
  // Headers come first, and deserve more changes than the values do.
  const int at = dice.below(1 + dice.below(bytes.size()));
  const std::string& other = dice.one_in(2) ? bytes : dice.pick(seeds());
  switch (dice.below(5)) {
    case 0: return changed.erase(at, 1 + dice.below(8));
    case 1: return changed.insert(at, other, dice.below(other.size()), dice.below(32));
    case 2: return changed.insert(at, dice.pick(kTokens));
    case 3: return changed.insert(at, dice.pick(kTokens)).erase(bytes.size());
    default: return changed.replace(at, 1, 1, static_cast<char>(dice.below(256)));
  }
}

std::string exercise(const std::string& bytes) {
  if (bytes.size() < 2) return "it is too short";
  const int format = static_cast<unsigned char>(bytes[0]) % std::ssize(kExtensions);
  const int reader = static_cast<unsigned char>(bytes[1]) % kReaderCount;
  try {
    read(format, reader, test::write_file(path_for(format), bytes.substr(2)));
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::string describe(const std::string& bytes) {
  std::ostringstream text;
  for (const unsigned char byte : bytes.substr(0, 400)) {
    std::isprint(byte) ? text << byte : text << "\\x" << std::hex << int{byte};
  }
  return text.str();
}

}  // namespace infer::fuzz
