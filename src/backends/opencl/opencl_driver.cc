#include "backends/opencl/opencl_driver.h"

#include "backends/gpu/owned.h"
#include "backends/gpu/prelude.h"
#include "backends/opencl/calls.h"

namespace infer::opencl {
namespace {

constexpr std::string_view kPrelude = R"(
typedef char i8;
typedef uchar u8;
typedef short i16;
typedef ushort u16;
typedef uint u32;
typedef long i64;
typedef ulong u64;
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define THREAD ((int)get_local_id(0))
#define GROUP ((idx)get_group_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define float_of_bits as_float
#define bits_of_float as_uint
#define exchange_if atomic_cmpxchg
#define raise_to atomic_max
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define double_of_bits as_double
#endif
FUNCTION float from_f16(u16 bits) { return vload_half(0, (const half*)&bits); }
FUNCTION u16 to_f16(float x) {
  u16 bits;
  vstore_half_rte(x, 0, (half*)&bits);
  return bits;
}
)";

using gpu::Owned;
using OwnedProgram = Owned<cl_program, clReleaseProgram>;

/// Calls a function that returns a handle, and takes the address of its status last.
template <class Function, class... Arguments>
auto create(std::string_view name, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(arguments..., &status);
  check(status, name);
  return handle;
}

template <class T>
T number_of(cl_device_id device, cl_device_info what) {
  T value{};
  check(clGetDeviceInfo(device, what, sizeof value, &value, nullptr), "clGetDeviceInfo");
  return value;
}

/// `query(size, text, needed_size)` is one of OpenCL's functions that fill in a text.
std::string text_from(const std::function<cl_int(size_t, void*, size_t*)>& query) {
  size_t size = 0;
  check(query(0, nullptr, &size), "asking for a text");
  std::string text(size, '\0');
  check(query(size, text.data(), nullptr), "asking for a text");
  return text.substr(0, text.find('\0'));
}

std::string text_of(cl_device_id device, cl_device_info what) {
  return text_from(std::bind_front(clGetDeviceInfo, device, what));
}

bool is_gpu(cl_device_id device) {
  return (number_of<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

std::vector<cl_device_id> usable_devices() {
  constexpr cl_uint kMost = 64;
  std::array<cl_platform_id, kMost> platforms{};
  cl_uint count = 0;
  if (clGetPlatformIDs(kMost, platforms.data(), &count) != CL_SUCCESS || count == 0) {
    unsupported("no OpenCL driver is installed");
  }
  std::vector<cl_device_id> all;
  for (cl_platform_id platform : std::span(platforms).first(std::min(count, kMost))) {
    std::array<cl_device_id, kMost> devices{};
    cl_uint found = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, kMost, devices.data(), &found) == CL_SUCCESS) {
      all.insert(all.end(), devices.begin(), devices.begin() + std::min(found, kMost));
    }
  }
  std::erase_if(all, [](cl_device_id device) {
    return number_of<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE) < gpu::kThreads ||
           number_of<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE;
  });
  if (all.empty()) {
    unsupported("no OpenCL driver has a device with a compiler and groups of ", gpu::kThreads);
  }
  std::ranges::stable_partition(all, is_gpu);
  return all;
}

struct ClProgram final : gpu::Program {
  Owned<cl_kernel, clReleaseKernel> kernel;  // It keeps its program alive.
};

class ClDriver final : public gpu::Driver {
 public:
  ClDriver(int index, cl_device_id device)
      : device_(device),
        context_(
            create("clCreateContext", clCreateContext, nullptr, 1, &device_, nullptr, nullptr)),
        queue_(create("clCreateCommandQueue", clCreateCommandQueue, context_.get(), device, 0)),
        largest_buffer_(number_of<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
    // Otherwise a quotient may be off by 2.5 units, and so round to another level when quantized.
    if (number_of<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) &
        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) {
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    const std::string name = text_of(device, CL_DEVICE_NAME);
    traits_.description = cat("opencl:", index, " (", name, ')');
    traits_.compiler = cat(name, text_of(device, CL_DEVICE_VERSION),
                           text_of(device, CL_DRIVER_VERSION), options_, kPrelude);
    traits_.has_f64 = number_of<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    traits_.local_bytes = std::min<int64_t>(traits_.local_bytes,
                                            number_of<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE));
    // CLBlast would sum float16 in float16.
    traits_.library_types = {DType::F32};
  }

  const gpu::Traits& traits() const override { return traits_; }

  void* allocate(size_t bytes) override {
    if (bytes > largest_buffer_) return nullptr;
    return clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
  }
  void release(void* buffer) noexcept override { clReleaseMemObject(static_cast<cl_mem>(buffer)); }

  void write(const void* from, Address to, size_t bytes) override {
    check(clEnqueueWriteBuffer(queue_.get(), static_cast<cl_mem>(to.buffer), CL_TRUE, to.offset,
                               bytes, from, 0, nullptr, nullptr),
          "clEnqueueWriteBuffer");
  }

  void read(std::span<const Download> downloads) override {
    cl_int status = CL_SUCCESS;
    for (const auto& [from, to] : downloads) {
      if (status != CL_SUCCESS) break;
      status =
          clEnqueueReadBuffer(queue_.get(), static_cast<cl_mem>(from.buffer), CL_FALSE, from.offset,
                              to.byte_size(), to.mutable_data(), 0, nullptr, nullptr);
    }
    finish();  // Even after a failure, since the earlier ones write into the tensors.
    check(status, "clEnqueueReadBuffer");
  }

  void finish() override { check(clFinish(queue_.get()), "clFinish"); }

  std::string compile(const std::string& text) const override {
    const std::string source = cat(kPrelude, gpu::kSharedPrelude, text);
    const char* start = source.c_str();
    const OwnedProgram program(create("clCreateProgramWithSource", clCreateProgramWithSource,
                                      context_.get(), 1, &start, nullptr));
    build(program.get());
    size_t size = 0;
    check(clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
          "clGetProgramInfo");
    std::string binary(size, '\0');
    char* room = binary.data();
    check(clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof room,
                           static_cast<void*>(&room), nullptr),
          "clGetProgramInfo");
    return binary;
  }

  std::unique_ptr<gpu::Program> load(const std::string& binary, const std::string& name) override {
    const size_t size = binary.size();
    const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
    const OwnedProgram program(create("clCreateProgramWithBinary", clCreateProgramWithBinary,
                                      context_.get(), 1, &device_, &size, &start, nullptr));
    build(program.get());
    auto loaded = std::make_unique<ClProgram>();
    loaded->kernel.reset(create("clCreateKernel", clCreateKernel, program.get(), name.c_str()));
    return loaded;
  }

  void launch(const gpu::Command& command) override {
    const gpu::Work& work = *command.work;
    if (work.routine) return work.routine.run(command.buffers);
    cl_kernel kernel = static_cast<const ClProgram*>(work.program)->kernel.get();
    cl_uint position = 0;
    for (const Address& address : command.buffers) {
      check(clSetKernelArg(kernel, position++, sizeof(cl_mem),
                           static_cast<const void*>(&address.buffer)),
            "clSetKernelArg");
    }
    command.pack_arguments(arguments_);
    check(clSetKernelArg(kernel, position, arguments_.size(), arguments_.data()), "clSetKernelArg");
    const size_t in_group = gpu::kThreads;
    const size_t in_all = work.groups * in_group;
    check(clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &in_all, &in_group, 0, nullptr,
                                 nullptr),
          "clEnqueueNDRangeKernel");
  }

  gpu::Routine multiply(const gpu::MatrixProduct& product) override {
    return clblast_product(queue_.get(), product);
  }

 private:
  void build(cl_program program) const {
    if (clBuildProgram(program, 1, &device_, options_.c_str(), nullptr, nullptr) != CL_SUCCESS) {
      unsupported("OpenCL cannot compile a kernel: ",
                  text_from(std::bind_front(clGetProgramBuildInfo, program, device_,
                                            CL_PROGRAM_BUILD_LOG)));
    }
  }

  cl_device_id device_;
  Owned<cl_context, clReleaseContext> context_;
  Owned<cl_command_queue, clReleaseCommandQueue> queue_;
  size_t largest_buffer_;
  std::string options_ = "-cl-std=CL1.2 -w";
  gpu::Traits traits_;
  std::vector<std::byte> arguments_;
};

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> all;
  for (cl_device_id device : usable_devices()) {
    all.push_back({.name = text_of(device, CL_DEVICE_NAME),
                   .vendor = text_of(device, CL_DEVICE_VENDOR),
                   .is_gpu = is_gpu(device),
                   .memory_bytes = number_of<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)});
  }
  return all;
}

std::unique_ptr<gpu::Driver> open_driver(int index) {
  return std::make_unique<ClDriver>(index, usable_devices().at(index));
}

}  // namespace infer::opencl
