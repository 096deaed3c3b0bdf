#include "backends/cuda/compiler.h"

#include <nvrtc.h>

#include <memory>

#include "backends/gpu/prelude.h"
#include "core/error.h"

namespace infer::cuda {
namespace {

/// NVRTC has no headers, so float16 is converted in PTX.
constexpr std::string_view kPrelude = R"cuda(
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL __shared__
#define THREAD ((int)threadIdx.x)
#define GROUP ((idx)blockIdx.x)
#define BARRIER __syncthreads()
#define float_of_bits __uint_as_float
#define bits_of_float __float_as_uint
#define double_of_bits(bits) __longlong_as_double((i64)(bits))
#define exchange_if atomicCAS
#define raise_to atomicMax
FUNCTION float from_f16(u16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
FUNCTION u16 to_f16(float x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
)cuda";

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) unsupported("NVRTC failed: ", nvrtcGetErrorString(result));
}

std::string fetch(nvrtcProgram program, nvrtcResult (*size_of)(nvrtcProgram, size_t*),
                  nvrtcResult (*get)(nvrtcProgram, char*)) {
  size_t size = 0;
  check(size_of(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

}  // namespace

std::string compile(const std::string& text, int capability) {
  const std::string source = cat(kPrelude, gpu::kSharedPrelude, text);
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            nvrtcDestroyProgram);
  // Not PTX, which a driver that is older than NVRTC would refuse.
  const std::string architecture = cat("--gpu-architecture=sm_", capability);
  const char* const option = architecture.c_str();
  if (const nvrtcResult result = nvrtcCompileProgram(program, 1, &option);
      result != NVRTC_SUCCESS) {
    const std::string log = fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    unsupported("NVRTC cannot compile a kernel: ", nvrtcGetErrorString(result), '\n', log.c_str());
  }
  return fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

std::string describe_compiler(int capability) {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  return cat("NVRTC ", major, '.', minor, " for sm_", capability, kPrelude);
}

}  // namespace infer::cuda
