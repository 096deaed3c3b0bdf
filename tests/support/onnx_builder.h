#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "infer/tensor.h"

namespace onnx {
class ModelProto;
}  // namespace onnx

// Small ONNX models for tests:
//
//     OnnxBuilder m(17);
//     m.input("x", DType::F32, {"batch", 3, 8, 8});
//     m.weight("w", filters);
//     m.output(m.node("Conv", {"x", "w"}, {{"pads", Ints{1, 1, 1, 1}}}));
//     const Model model = Model::from_bytes(m.bytes());
namespace infer::test {

using Ints = std::vector<std::int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

/// A declared axis: a size, or a name. The empty name leaves it open and unnamed.
using Axis = std::variant<std::int64_t, std::string>;

class OnnxGraph;

/// Lets an `OnnxGraph` be the value of an attribute.
struct Subgraph {
  Subgraph(const OnnxGraph& graph);
  std::shared_ptr<const ::onnx::ModelProto> model;
};

struct NodeAttribute {
  std::string name;
  std::variant<std::int64_t, double, std::string, Ints, Floats, Strings, Tensor, Subgraph> value;
};

using Attributes = std::vector<NodeAttribute>;

/// A graph under construction. On its own it is the body of an If, Loop or Scan, and its nodes may
/// read the names of the graphs around it. Copies share the graph.
class OnnxGraph {
 public:
  OnnxGraph();

  /// Each of these returns the name of the value that it adds.
  std::string input(const std::string& name, DType dtype, const std::vector<Axis>& shape);
  std::string input(const std::string& name, DType dtype);  ///< Of any rank.
  std::string input(const std::string& name);               ///< Of any type.
  std::string weight(const std::string& name, const Tensor& value);
  std::string weight(const Tensor& value);

  /// Adds a node and returns its one output. `type` may lead with a domain: "com.microsoft.Gelu".
  std::string node(const std::string& type, const Strings& inputs,
                   const Attributes& attributes = {});
  /// Adds a node with `count` outputs, and returns them.
  Strings node_with_outputs(int count, const std::string& type, const Strings& inputs,
                            const Attributes& attributes = {});
  /// Adds a node whose outputs have these names.
  void node_into(const Strings& outputs, const std::string& type, const Strings& inputs,
                 const Attributes& attributes = {});

  void output(const std::string& name, DType dtype, const std::vector<Axis>& shape);
  void output(const std::string& name, DType dtype = DType::F32);

  /// For what the builder cannot say. Its users include <onnx/onnx_pb.h>.
  ::onnx::ModelProto& proto() const { return *model_; }

 private:
  friend Subgraph;
  std::shared_ptr<::onnx::ModelProto> model_;
};

/// A whole model.
class OnnxBuilder : public OnnxGraph {
 public:
  explicit OnnxBuilder(int opset = 17, int ir_version = 8);

  void import_opset(const std::string& domain, int version);
  void property(const std::string& key, const std::string& value);

  std::vector<std::byte> bytes() const;
  /// Writes the model, and returns `path`.
  std::filesystem::path save(const std::filesystem::path& path) const;
};

/// Writes a tensor as a `.pb` file.
void save_tensor_proto(const std::filesystem::path& path, const std::string& name,
                       const Tensor& value);

}  // namespace infer::test
