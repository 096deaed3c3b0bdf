#include "backends/opencl/calls.h"

// This must come after the choice of OpenCL's version.
#include <clblast.h>

namespace infer::opencl {

gpu::Routine clblast_product(cl_command_queue queue, const gpu::MatrixProduct& product) {
  // Its kernels count in 32 bits, and a model may broadcast one matrix to any number of batches.
  const int64_t longest = std::max(
      {product.rows, product.columns, product.depth, product.left.pitch, product.right.pitch});
  if (product.ending != gpu::Ending() || product.batches > 1 ||
      longest > INT32_MAX / 2 / std::max({product.rows, product.columns, product.depth})) {
    return {};
  }
  return {
      "CLBlast", [queue, product](std::span<const Address> buffers) mutable {
        const auto memory = [&](int index) { return static_cast<cl_mem>(buffers[index].buffer); };
        const auto start = [&](int index) { return buffers[index].offset / sizeof(float); };
        const auto order = [](const gpu::MatrixProduct::Matrix& matrix) {
          return matrix.is_transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo;
        };
        const auto status = clblast::Gemm<float>(
            clblast::Layout::kRowMajor, order(product.left), order(product.right), product.rows,
            product.columns, product.depth, 1, memory(0), start(0), product.left.pitch, memory(1),
            start(1), product.right.pitch, 0, memory(2), start(2), product.columns, &queue);
        check(static_cast<cl_int>(status), "clblast::Gemm");
      }};
}

}  // namespace infer::opencl
