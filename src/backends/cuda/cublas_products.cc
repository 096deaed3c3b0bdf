#include "backends/cuda/cublas_products.h"

namespace infer::cuda {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    unsupported("cuBLASLt failed: ", cublasLtGetStatusString(status));
  }
}

/// `setter` is the function for the attributes of that kind of descriptor.
template <class Setter, class Descriptor, class Name, class T>
void set(Setter setter, Descriptor& descriptor, Name name, const T& value) {
  check(setter(&descriptor, name, static_cast<const void*>(&value), sizeof value));
}

cudaDataType_t type_code(DType dtype) {
  return dtype == DType::F16 ? CUDA_R_16F : dtype == DType::BF16 ? CUDA_R_16BF : CUDA_R_32F;
}

/// cuBLASLt is column-major, so it is given the product of the transposes, right before left. A
/// row-major matrix is its own transpose there.
struct Problem {
  explicit Problem(const gpu::MatrixProduct& product) {
    const auto& [dtype, allows_tf32] = product.precision;
    const bool uses_tf32 = allows_tf32 && dtype == DType::F32;
    check(cublasLtMatmulDescInit(
        &operation, uses_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F));
    const auto transposition = [](const gpu::MatrixProduct::Matrix& matrix) {
      return std::int32_t{matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N};
    };
    set_attribute(CUBLASLT_MATMUL_DESC_TRANSA, transposition(product.right));
    set_attribute(CUBLASLT_MATMUL_DESC_TRANSB, transposition(product.left));
    if (product.ending.adds_bias) {
      set_attribute(CUBLASLT_MATMUL_DESC_EPILOGUE, std::uint32_t{CUBLASLT_EPILOGUE_BIAS});
    }
    const auto lay_out = [&](cublasLtMatrixLayoutOpaque_t& layout, int64_t rows, int64_t columns,
                             const gpu::MatrixProduct::Matrix& matrix) {
      if (!matrix.is_transposed) std::swap(rows, columns);
      check(cublasLtMatrixLayoutInit(&layout, type_code(product.precision.dtype), rows, columns,
                                     matrix.pitch));
      set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
          static_cast<std::int32_t>(product.batches));
      set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
          matrix.batch_step);
    };
    lay_out(a, product.depth, product.columns, product.right);
    lay_out(b, product.rows, product.depth, product.left);
    lay_out(d, product.rows, product.columns,
            {false, product.columns, product.rows * product.columns});
  }

  template <class T>
  void set_attribute(cublasLtMatmulDescAttributes_t name, const T& value) {
    set(cublasLtMatmulDescSetAttribute, operation, name, value);
  }

  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t a{};
  cublasLtMatrixLayoutOpaque_t b{};
  cublasLtMatrixLayoutOpaque_t d{};  // Of the residual too.
  cublasLtMatmulHeuristicResult_t choice{};
};

cublasLtMatmulPreferenceOpaque_t preference() {
  cublasLtMatmulPreferenceOpaque_t wishes{};
  check(cublasLtMatmulPreferenceInit(&wishes));
  const auto wish = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    set(cublasLtMatmulPreferenceSetAttribute, wishes, name, value);
  };
  wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{Workplace::kWorkspaceBytes});
  // The other schemes round partial sums to the result's type.
  wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
       std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  for (const auto name :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    wish(name, std::uint32_t{Workplace::kAlignment});
  }
  return wishes;
}

}  // namespace

CublasProducts::CublasProducts(Workplace workplace) : workplace_(workplace) {
  check(cublasLtCreate(&handle_));
}

gpu::Routine CublasProducts::multiply(const gpu::MatrixProduct& product) const {
  // Its ReLU is not promised to keep a NaN.
  if (product.ending.rectifies || product.batches > INT32_MAX) return {};
  const auto problem = std::make_shared<Problem>(product);
  if (product.ending.adds_bias) {
    // The heuristic reads the alignment off this pointer, and nothing else.
    problem->set_attribute(CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                           pointer_to({workplace_.workspace, Workplace::kAlignment}));
  }
  cublasLtMatmulPreferenceOpaque_t wishes = preference();
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_, &problem->operation, &problem->a, &problem->b, &problem->d, &problem->d, &wishes, 1,
      &problem->choice, &found);
  if (status != CUBLAS_STATUS_SUCCESS || found == 0) return {};

  return {"cuBLASLt", [this, problem, ending = product.ending](std::span<const Address> buffers) {
            if (ending.adds_bias) {
              problem->set_attribute(CUBLASLT_MATMUL_DESC_BIAS_POINTER, pointer_to(buffers[3]));
            }
            const float alpha = 1;
            const float beta = ending.adds_residual ? 1 : 0;
            const Address residual = ending.adds_residual ? buffers.back() : buffers[2];
            check(cublasLtMatmul(handle_, &problem->operation, &alpha, pointer_to(buffers[1]),
                                 &problem->a, pointer_to(buffers[0]), &problem->b, &beta,
                                 pointer_to(residual), &problem->d, pointer_to(buffers[2]),
                                 &problem->d, &problem->choice.algo, workplace_.workspace,
                                 Workplace::kWorkspaceBytes, workplace_.stream));
          }};
}

}  // namespace infer::cuda
