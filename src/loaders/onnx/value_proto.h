#pragma once

#include <filesystem>

#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer::onnx {

/// Reads a file that holds one TensorProto, SequenceProto, MapProto or OptionalProto, and returns
/// the value with its name. Nothing in such a file says which it is, so the port does.
NamedTensors::Entry read_value_proto(const std::filesystem::path& path, const Port& port);

}  // namespace infer::onnx
