#pragma once

#include <filesystem>
#include <vector>

#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer {

/// Reads a NumPy `.npy` or `.npz` file, or a `.pb` file that holds one ONNX TensorProto.
/// The tensor of a `.npy` file has the empty name.
NamedTensors read_tensors(const std::filesystem::path& path);

/// Writes a `.npz` file, or a `.npy` file if there is just one tensor. A failure leaves any older
/// file as it was.
void write_tensors(const std::filesystem::path& path, const NamedTensors& tensors);

/// The type under which NumPy's files hold `dtype`. It is wider only where NumPy lacks the type:
/// bfloat16 and smaller floats are written as float32, and 2- and 4-bit integers as bytes.
DType numpy_dtype(DType dtype);

/// These read `input_K.pb` or `output_K.pb` from one of ONNX's `test_data_set_N` folders. A tensor
/// keeps its name if a port has it, and otherwise takes that of the Kth port without a default.
NamedTensors read_data_set_inputs(const std::filesystem::path& folder,
                                  const std::vector<Port>& inputs);
NamedTensors read_data_set_outputs(const std::filesystem::path& folder,
                                   const std::vector<Port>& outputs);

}  // namespace infer
