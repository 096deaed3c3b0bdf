#pragma once

#include <onnx/onnx_pb.h>

#include <span>

#include "fuzz/target.h"
#include "infer/tensor.h"

// A model with its inputs, as one ONNX file: an initializer that is named as an input is taken out
// of the model, and fed to it.
namespace infer::fuzz {

namespace pb = ::onnx;

/// Reads a file of this folder, whose syntax `seeds.txt` explains.
std::vector<pb::ModelProto> read_cases(const std::string& name);

/// Gives a tensor small values that fit its type and shape, unless it is very large.
void fill(pb::TensorProto& tensor, Dice& dice);
/// Declares an input that this tensor fits. Its sizes are `open`, or else fixed.
void declare(const pb::TensorProto& tensor, bool open, pb::ValueInfoProto& input);
/// Makes outputs of the values that no node reads.
void declare_outputs(pb::GraphProto& graph);

struct Case {
  /// Bytes that are no ONNX file become the model as they are.
  explicit Case(const std::string& bytes);

  std::span<const std::byte> model() const { return std::as_bytes(std::span(file)); }

  std::string file;
  NamedTensors inputs;
};

/// The inputs with one of their sizes changed wherever it occurs, which makes some of them strided.
NamedTensors resized(const NamedTensors& inputs, std::int64_t new_size, Dice& dice);

/// Whether the tensors have the same types, shapes and bits.
bool are_identical(const NamedTensors& a, const NamedTensors& b);

}  // namespace infer::fuzz
