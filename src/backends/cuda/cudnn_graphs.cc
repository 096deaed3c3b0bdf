#include "backends/cuda/cudnn_graphs.h"

#include <deque>
#include <numeric>

namespace infer::cuda {
namespace {

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) unsupported("cuDNN failed: ", cudnnGetErrorString(status));
}

class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    check(cudnnBackendCreateDescriptor(type, &handle));
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { cudnnBackendDestroyDescriptor(handle); }

  template <class T>
  Descriptor& set(Name name, Type type, const T& value) {
    return set_all(name, type, std::span(&value, 1));
  }
  template <class Range>
  Descriptor& set_all(Name name, Type type, const Range& values) {
    check(cudnnBackendSetAttribute(handle, name, type, std::ssize(values),
                                   static_cast<const void*>(values.data())));
    return *this;
  }
  Descriptor& link(Name name, const Descriptor& other) {
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other.handle);
  }
  Descriptor& finalize() {
    check(cudnnBackendFinalize(handle));
    return *this;
  }

  size_t count(Name name, Type type) const {
    int64_t elements = 0;
    check(cudnnBackendGetAttribute(handle, name, type, 0, &elements, nullptr));
    return elements;
  }
  /// Fills in as many as there are room for, and returns those.
  template <class T>
  std::span<T> get(Name name, Type type, std::span<T> room) const {
    int64_t count = 0;
    check(cudnnBackendGetAttribute(handle, name, type, std::ssize(room), &count,
                                   static_cast<void*>(room.data())));
    return room.first(std::min<size_t>(count, room.size()));
  }

  cudnnBackendDescriptor_t handle = nullptr;
};

cudnnDataType_t type_code(DType dtype) {
  if (dtype == DType::F16) return CUDNN_DATA_HALF;
  return dtype == DType::BF16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

struct Demands {
  bool allows_tensor_cores;
  bool needs_nan_kept;
  bool may_compile;  ///< That takes a good part of a second for each shape.
};

/// A graph of operations. Its tensors are numbered from 1, in the order of their buffers.
class OperationGraph {
 public:
  enum class Role : std::uint8_t { Buffer, HostScalar, Inner };

  Descriptor& add(cudnnBackendDescriptorType_t type) { return descriptors_.emplace_back(type); }

  const Descriptor& tensor(DType dtype, const Strided& layout, Role role = Role::Buffer) {
    const int64_t id = role == Role::Inner ? next_inner_id_++ : ++operands_;
    const int64_t alignment = role == Role::HostScalar ? sizeof(float) : Workplace::kAlignment;
    return add(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type_code(dtype))
        .set_all(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, layout.shape)
        .set_all(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, layout.strides)
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, alignment)
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, role == Role::Inner)
        .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, role == Role::HostScalar)
        .finalize();
  }

  void add_operation(Descriptor& operation) { operations_.push_back(operation.finalize().handle); }

  /// `y = x + b`, or with no `b`, `y = max(x, 0)`.
  void add_pointwise(const Descriptor& x, const Descriptor* b, const Descriptor& y) {
    Descriptor& function =
        add(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
            .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE,
                 b ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD)
            .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    if (!b) {
      function.set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION,
                   CUDNN_PROPAGATE_NAN);
    }
    function.finalize();
    Descriptor& operation = add(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
                                .link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function)
                                .link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x)
                                .link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
    if (b) operation.link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *b);
    add_operation(operation);
  }

  /// Returns whether an engine was found.
  bool plan(cudnnHandle_t handle, const Demands& demands) {
    const Descriptor& graph =
        add(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
            .set_all(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations_)
            .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
            .finalize();
    const Descriptor& heuristic =
        add(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
            .link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
            .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, CUDNN_HEUR_MODE_A)
            .finalize();
    const size_t first = descriptors_.size();
    std::vector<cudnnBackendDescriptor_t> room(
        heuristic.count(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR));
    for (auto& candidate : room) candidate = add(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).handle;
    const size_t count = heuristic
                             .get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                  std::span<cudnnBackendDescriptor_t>(room))
                             .size();
    for (size_t index = first; index < first + count; ++index) {
      if (meets(descriptors_[index], demands) && try_plan(handle, descriptors_[index])) return true;
    }
    return false;
  }

  void run(cudnnHandle_t handle, void* workspace, const std::vector<void*>& pointers) const {
    Shape ids(pointers.size());
    std::iota(ids.begin(), ids.end(), 1);
    Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pack.set_all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers)
        .set_all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
        .finalize();
    check(cudnnBackendExecute(handle, descriptors_.back().handle, pack.handle));
  }

 private:
  static bool meets(const Descriptor& candidate, const Demands& demands) {
    Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    candidate.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                  std::span<cudnnBackendDescriptor_t>(&engine.handle, 1));
    const auto has = [&]<class Note>(Descriptor::Name name, Descriptor::Type type, Note note,
                                     size_t most) {
      std::vector<Note> room(most);
      return std::ranges::count(engine.get(name, type, std::span<Note>(room)), note) > 0;
    };
    const auto is = [&](cudnnBackendNumericalNote_t note) {
      return has(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, note,
                 CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    };
    return !is(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) && !is(CUDNN_NUMERICAL_NOTE_FFT) &&
           !is(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) &&
           !is(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) &&
           (demands.allows_tensor_cores || !is(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) &&
           (!demands.needs_nan_kept || is(CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP)) &&
           (demands.may_compile ||
            !has(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                 CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT));
  }

  /// On success, the plan is the last descriptor.
  bool try_plan(cudnnHandle_t handle, const Descriptor& candidate) {
    Descriptor& plan = add(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                           .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
                           .link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, candidate);
    if (cudnnBackendFinalize(plan.handle) != CUDNN_STATUS_SUCCESS) return false;
    int64_t bytes = 0;
    plan.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
             std::span<int64_t>(&bytes, 1));
    return bytes <= Workplace::kWorkspaceBytes;
  }

  std::deque<Descriptor> descriptors_;
  std::vector<cudnnBackendDescriptor_t> operations_;
  int64_t operands_ = 0;
  int64_t next_inner_id_ = 100;
};

using Role = OperationGraph::Role;

/// cuDNN lists the channels second, wherever they lie, and needs two spatial axes at least.
Strided image_layout(Shape shape) {
  if (shape.size() == 3) shape.insert(shape.begin() + 1, 1);
  const Permutation order = Permutation::move(static_cast<int>(shape.size()), -1, 1);
  return {order(shape), order(row_major_strides(shape))};
}

const Descriptor& add_window(OperationGraph& graph, const gpu::Convolution& conv) {
  const auto two_at_least = [](Shape per_axis, int64_t neutral) {
    if (per_axis.size() == 1) per_axis.insert(per_axis.begin(), neutral);
    return per_axis;
  };
  const Shape strides = two_at_least(conv.strides, 1);
  return graph.add(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, int64_t{std::ssize(strides)})
      .set_all(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64,
               two_at_least(conv.pads_before, 0))
      .set_all(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64,
               two_at_least(conv.pads_after, 0))
      .set_all(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, two_at_least(conv.dilations, 1))
      .set_all(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, strides)
      .finalize();
}

void add_convolution(OperationGraph& graph, const gpu::Convolution& conv) {
  const DType dtype = conv.precision.dtype;
  const auto [adds_bias, adds_residual, rectifies] = conv.ending;
  const Strided layout = image_layout(conv.result);
  Shape bias_shape(conv.result.size(), 1);
  bias_shape.back() = conv.result.back();
  const Descriptor& image = graph.tensor(dtype, image_layout(conv.image));
  const Descriptor& filters = graph.tensor(dtype, image_layout(conv.filters));
  const Descriptor& result = graph.tensor(dtype, layout);
  // The second operands of what follows, in the order in which cuDNN's own engines have them.
  std::vector<const Descriptor*> following;
  if (adds_bias) following.push_back(&graph.tensor(dtype, image_layout(bias_shape)));
  if (adds_residual) following.insert(following.begin(), &graph.tensor(dtype, layout));
  if (rectifies) following.push_back(nullptr);
  const auto output_of = [&](size_t number) {
    return number == following.size() ? &result : &graph.tensor(DType::F32, layout, Role::Inner);
  };

  const Descriptor& window = add_window(graph, conv);
  const Descriptor* last = output_of(0);
  graph.add_operation(
      graph.add(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
          .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, image)
          .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, filters)
          .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, *last)
          .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window)
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F));
  for (size_t number = 0; number < following.size(); ++number) {
    const Descriptor* const next = output_of(number + 1);
    graph.add_pointwise(*last, following[number], *next);
    last = next;
  }
}

void add_attention(OperationGraph& graph, const gpu::PlainAttention& attention) {
  std::vector<const Descriptor*> tensors;
  for (const Strided& layout : attention.operands) {
    tensors.push_back(&graph.tensor(attention.dtype, layout));
  }
  const Descriptor& scale = graph.tensor(DType::F32, {Shape(4, 1), Shape(4, 1)}, Role::HostScalar);
  graph.add_operation(graph.add(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR)
                          .link(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, *tensors[0])
                          .link(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, *tensors[1])
                          .link(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, *tensors[2])
                          .link(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, *tensors[3])
                          .link(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, scale));
}

/// `scalar`, if there is one, is the graph's last operand.
gpu::Routine routine_of(cudnnHandle_t handle, void* workspace, const Demands& demands,
                        const std::function<void(OperationGraph&)>& describe,
                        std::optional<float> scalar = {}) {
  const auto graph = std::make_shared<OperationGraph>();
  try {
    describe(*graph);
    if (!graph->plan(handle, demands)) return {};
  } catch (const Error&) {
    return {};  // Any of its calls may be the one to say that it does not support the graph.
  }
  return {"cuDNN", [=](std::span<const Address> buffers) mutable {
            std::vector<void*> pointers;
            for (const Address& buffer : buffers) pointers.push_back(pointer_to(buffer));
            if (scalar) pointers.push_back(&*scalar);
            graph->run(handle, workspace, pointers);
          }};
}

}  // namespace

CudnnGraphs::CudnnGraphs(Workplace workplace) : workplace_(workplace) {
  check(cudnnCreate(&handle_));
  check(cudnnSetStream(handle_, workplace.stream));
}

gpu::Routine CudnnGraphs::convolve(const gpu::Convolution& convolution) const {
  const auto [dtype, allows_tf32] = convolution.precision;
  if (convolution.strides.empty() || convolution.strides.size() > 3) return {};
  return routine_of(handle_, workplace_.workspace,
                    {.allows_tensor_cores = dtype != DType::F32 || allows_tf32,
                     .needs_nan_kept = convolution.ending.rectifies,
                     .may_compile = false},
                    [&](OperationGraph& graph) { add_convolution(graph, convolution); });
}

gpu::Routine CudnnGraphs::attend(const gpu::PlainAttention& attention) const {
  // It reads sixteen bytes at a time.
  const auto is_in_eights = [](const Strided& x) {
    return x.shape[3] % 8 == 0 && x.strides[3] == 1 &&
           std::all_of(x.strides.begin(), x.strides.end() - 1,
                       [](int64_t stride) { return stride > 0 && stride % 8 == 0; });
  };
  if (attention.dtype == DType::F32 || !std::ranges::all_of(attention.operands, is_in_eights)) {
    return {};
  }
  return routine_of(
      handle_, workplace_.workspace,
      {.allows_tensor_cores = true, .needs_nan_kept = false, .may_compile = true},
      [&](OperationGraph& graph) { add_attention(graph, attention); }, attention.scale);
}

}  // namespace infer::cuda
