#include "backends/cuda/cuda_driver.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/cublas_products.h"
#include "backends/cuda/cudnn_graphs.h"
#include "backends/cuda/staging.h"
#include "backends/gpu/owned.h"

namespace infer::cuda {
namespace {

using gpu::Owned;

CUdevice device_at(int index) {
  CUdevice device = 0;
  check(cuDeviceGet(&device, index), "cuDeviceGet");
  return device;
}

std::string name_of(CUdevice device) {
  std::array<char, 256> name{};
  check(cuDeviceGetName(name.data(), name.size(), device), "cuDeviceGetName");
  return name.data();
}

int attribute(CUdevice device, CUdevice_attribute name) {
  int value = 0;
  check(cuDeviceGetAttribute(&value, name, device), "cuDeviceGetAttribute");
  return value;
}

struct CudaProgram final : gpu::Program {
  Owned<CUmodule, cuModuleUnload> module;
  CUfunction function = nullptr;
};

/// A generated kernel's launch, as both a stream and a graph take it. It is valid until the next.
class Parameters {
 public:
  CUDA_KERNEL_NODE_PARAMS of(const gpu::Command& command) {
    command.pack_arguments(arguments_);
    pointers_.clear();
    for (const Address& address : command.buffers) {
      pointers_.push_back(static_cast<void*>(const_cast<void**>(&address.buffer)));
    }
    pointers_.push_back(arguments_.data());
    return {.func = static_cast<const CudaProgram*>(command.work->program)->function,
            .gridDimX = static_cast<unsigned>(command.work->groups),
            .gridDimY = 1,
            .gridDimZ = 1,
            .blockDimX = gpu::kThreads,
            .blockDimY = 1,
            .blockDimZ = 1,
            .kernelParams = pointers_.data()};
  }

 private:
  std::vector<std::byte> arguments_;
  std::vector<void*> pointers_;
};

struct CudaGraph final : gpu::Recording {
  CudaGraph(CUcontext own_context, CUstream own_stream)
      : context(own_context), stream(own_stream) {}

  void update(size_t number, const gpu::Command& command) override {
    const Current current(context);
    const CUDA_KERNEL_NODE_PARAMS changed = parameters.of(command);
    check(cuGraphExecKernelNodeSetParams(executable.get(), nodes[number], &changed),
          "cuGraphExecKernelNodeSetParams");
  }

  void replay() override {
    const Current current(context);
    check(cuGraphLaunch(executable.get(), stream), "cuGraphLaunch");
  }

  CUcontext context;
  CUstream stream;
  Owned<CUgraph, cuGraphDestroy> graph;  // Updates name its nodes.
  Owned<CUgraphExec, cuGraphExecDestroy> executable;
  std::vector<CUgraphNode> nodes;  // By command, and null for a library's.
  Parameters parameters;
};

/// It works in the device's primary context, which the libraries and the rest of the process use
/// too, and which it never releases.
class CudaDriver final : public gpu::Driver {
 public:
  CudaDriver(int index, CUcontext context, Workplace workplace)
      : context_(context),
        stream_(workplace.stream),
        capability_(10 * attribute(device_at(index), CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                    attribute(device_at(index), CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
        traits_{.description = cat("cuda:", index, " (", name_of(device_at(index)), ')'),
                .compiler = describe_compiler(capability_),
                .routine_alignment = Workplace::kAlignment,
                .library_types = {DType::F32, DType::F16, DType::BF16}},
        staging_(stream_),
        products_(workplace),
        graphs_(workplace) {}

  const gpu::Traits& traits() const override { return traits_; }

  void* allocate(size_t bytes) override {
    const Current current(context_);
    CUdeviceptr address = 0;
    const CUresult result = cuMemAlloc(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check(result, "cuMemAlloc");
    return std::bit_cast<void*>(address);
  }

  void release(void* buffer) noexcept override {
    if (cuCtxPushCurrent(context_) != CUDA_SUCCESS) return;
    cuStreamSynchronize(stream_);  // Freeing is not promised to wait.
    cuMemFree(device_address({buffer}));
    CUcontext popped = nullptr;
    cuCtxPopCurrent(&popped);
  }

  void write(const void* from, Address to, size_t bytes) override {
    const Current current(context_);
    staging_.write(from, to, bytes);
  }
  void read(std::span<const Download> downloads) override {
    const Current current(context_);
    staging_.read(downloads);
  }
  void finish() override { read({}); }

  std::string compile(const std::string& text) const override {
    return cuda::compile(text, capability_);
  }

  std::unique_ptr<gpu::Program> load(const std::string& binary, const std::string& name) override {
    const Current current(context_);
    auto program = std::make_unique<CudaProgram>();
    CUmodule module = nullptr;
    check(cuModuleLoadData(&module, binary.data()), "cuModuleLoadData");
    program->module.reset(module);
    check(cuModuleGetFunction(&program->function, module, name.c_str()), "cuModuleGetFunction");
    return program;
  }

  void launch(const gpu::Command& command) override {
    const Current current(context_);
    if (command.work->routine) return command.work->routine.run(command.buffers);
    const CUDA_KERNEL_NODE_PARAMS kernel = parameters_.of(command);
    check(cuLaunchKernel(kernel.func, kernel.gridDimX, 1, 1, kernel.blockDimX, 1, 1, 0, stream_,
                         kernel.kernelParams, nullptr),
          "cuLaunchKernel");
  }

  std::unique_ptr<gpu::Recording> record(std::span<const gpu::Command> commands) override {
    const Current current(context_);
    auto recording = std::make_unique<CudaGraph>(context_, stream_);
    // In the default mode, a capture would forbid some calls on all the threads of the process.
    check(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
          "cuStreamBeginCapture");
    const bool is_whole = capture(commands, recording->nodes);
    CUgraph graph = nullptr;
    const CUresult ended = cuStreamEndCapture(stream_, &graph);
    recording->graph.reset(graph);
    CUgraphExec executable = nullptr;
    if (!is_whole || ended != CUDA_SUCCESS ||
        cuGraphInstantiate(&executable, graph, 0) != CUDA_SUCCESS) {
      return nullptr;
    }
    recording->executable.reset(executable);
    return recording;
  }

  gpu::Routine multiply(const gpu::MatrixProduct& product) override {
    const Current current(context_);
    return products_.multiply(product);
  }
  gpu::Routine convolve(const gpu::Convolution& convolution) override {
    const Current current(context_);
    return graphs_.convolve(convolution);
  }
  gpu::Routine attend(const gpu::PlainAttention& attention) override {
    const Current current(context_);
    return graphs_.attend(attention);
  }

 private:
  /// A failure that has nothing to do with capturing shows again when the commands are launched.
  bool capture(std::span<const gpu::Command> commands, std::vector<CUgraphNode>& nodes) try {
    for (const gpu::Command& command : commands) {
      launch(command);
      nodes.push_back(command.work->program ? last_captured_node() : nullptr);
    }
    return true;
  } catch (const std::exception&) {
    return false;
  }

  /// After a kernel, that kernel alone is what the next launch would depend on.
  CUgraphNode last_captured_node() const {
    CUstreamCaptureStatus status{};
    const CUgraphNode* dependencies = nullptr;
    const CUgraphEdgeData* edges = nullptr;
    size_t count = 0;
    check(cuStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &dependencies, &edges, &count),
          "cuStreamGetCaptureInfo");
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE || count != 1) fail("the capture has ended");
    return dependencies[0];
  }

  CUcontext context_;
  CUstream stream_;
  int capability_;
  gpu::Traits traits_;
  Staging staging_;
  CublasProducts products_;
  CudnnGraphs graphs_;
  Parameters parameters_;
};

}  // namespace

std::vector<DeviceInfo> list_devices() {
  at_place([] { return "NVIDIA's driver cannot start"; }, [] { check(cuInit(0), "cuInit"); });
  int version = 0;
  check(cuDriverGetVersion(&version), "cuDriverGetVersion");
  if (version / 1000 < CUDA_VERSION / 1000) {
    unsupported("NVIDIA's driver is for CUDA ", version / 1000, ", and must be for CUDA ",
                CUDA_VERSION / 1000, " or later");
  }
  int count = 0;
  check(cuDeviceGetCount(&count), "cuDeviceGetCount");
  if (count == 0) unsupported("NVIDIA's driver finds no GPU");
  std::vector<DeviceInfo> all;
  for (int index = 0; index < count; ++index) {
    size_t bytes = 0;
    check(cuDeviceTotalMem(&bytes, device_at(index)), "cuDeviceTotalMem");
    all.push_back({{}, name_of(device_at(index)), "NVIDIA", true, bytes});
  }
  return all;
}

std::unique_ptr<gpu::Driver> open_driver(int index) {
  CUcontext context = nullptr;
  check(cuDevicePrimaryCtxRetain(&context, device_at(index)), "cuDevicePrimaryCtxRetain");
  const Current current(context);
  // The default stream cannot be captured, and would wait for the rest of the process.
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
  CUdeviceptr workspace = 0;
  check(cuMemAlloc(&workspace, Workplace::kWorkspaceBytes), "cuMemAlloc");
  return std::make_unique<CudaDriver>(index, context,
                                      Workplace{stream, std::bit_cast<void*>(workspace)});
}

}  // namespace infer::cuda
