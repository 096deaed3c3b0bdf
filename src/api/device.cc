#include "infer/device.h"

#include "api/expression_source.h"
#include "api/model_impl.h"
#include "backends/registry.h"
#include "infer/context.h"
#include "loaders/onnx/single_node.h"
#include "loaders/onnx/source.h"
#include "runtime/executor.h"
#include "runtime/residence.h"

namespace infer {
namespace {

Address address_in(const Buffer& buffer, const Tensor& tensor, int64_t first, int64_t count) {
  if (first < 0 || count < 0 || first > tensor.size() - count) {
    fail(count, " elements from number ", first, " do not fit a tensor of shape ", tensor.shape());
  }
  return {buffer.get(), static_cast<size_t>(first) * size_of(tensor.dtype())};
}

}  // namespace

struct Device::Impl : DeviceChoice {
  explicit Impl(DeviceChoice choice)
      : DeviceChoice(std::move(choice)), backend(open_device(device.key, 0)) {}

  bool owns(const Tensor& tensor) const {
    return tensor.is_on_device() && tensor.residence()->is_in(*backend);
  }

  /// An ordinary tensor will do for the CPU, if it has a buffer like any other.
  void require_reach(const Tensor& tensor) const {
    if (owns(tensor)) return;
    if (tensor.is_on_device() || !backend->is_host()) fail("the tensor is not on ", device.key);
    if (!tensor.is_contiguous() || !is_plain(tensor.dtype())) {
      fail("only a contiguous tensor of numbers can be read or written through a device");
    }
  }

  std::shared_ptr<Model::Impl> engine(bool optimize, const Engine::SourceLoader& load) const {
    return std::make_shared<Model::Impl>(backend, 0, optimize, load);
  }

  std::shared_ptr<const Backend> backend;
};

std::vector<BackendInfo> list_devices() { return list_backends(); }

Device Device::get(std::string_view keys) {
  return Device(std::make_shared<const Impl>(DeviceChoice{find_device(keys)}));
}

Device Device::find(std::string_view keys) {
  return Device(std::make_shared<const Impl>(find_device_or_cpu(keys)));
}

const DeviceInfo& Device::info() const { return impl_->device; }
const std::string& Device::fallback_reason() const { return impl_->fallback_reason; }

Tensor Device::empty(DType dtype, Shape shape) const {
  return translating_errors(
      [&] { return Residence::allocate(impl_->backend, dtype, std::move(shape)); });
}

Tensor Device::filled(Shape shape, const Tensor& value) const {
  if (value.size() != 1) fail("one value is needed to fill with, not a tensor of ", value.shape());
  const Tensor tensor = empty(value.dtype(), std::move(shape));
  const Tensor one = on_host(value);
  constexpr int64_t kChunk = 1 << 20;
  const Tensor chunk = one.view({std::min(kChunk, tensor.size())}, {0}).clone();
  for (int64_t first = 0; first < tensor.size(); first += kChunk) {
    write(tensor, chunk.slice(0, 0, std::min(kChunk, tensor.size() - first)), first);
  }
  return tensor;
}

Tensor Device::upload(const Tensor& tensor) const {
  const Tensor copy = empty(tensor.dtype(), tensor.shape());
  write(copy, tensor);
  return copy;
}

void Device::free(const Tensor& tensor) const {
  if (!impl_->owns(tensor)) fail("the tensor was not allocated on ", key());
  tensor.residence()->free();
}

bool Device::holds(const Tensor& tensor) const {
  if (!tensor.is_on_device()) return impl_->backend->is_host();
  return impl_->owns(tensor) && tensor.residence()->is_live();
}

Tensor Device::read(const Tensor& tensor) const {
  return read(tensor, 0, tensor.size()).reshaped(tensor.shape());
}

Tensor Device::read(const Tensor& tensor, int64_t first, int64_t count) const {
  impl_->require_reach(tensor);
  return translating_errors([&] {
    const Buffer buffer = fetch(tensor, *impl_->backend);
    const Download download{address_in(buffer, tensor, first, count),
                            Tensor::uninitialized(tensor.dtype(), {count})};
    impl_->backend->read({&download, 1});
    return download.to;
  });
}

void Device::write(const Tensor& tensor, const Tensor& values, int64_t first) const {
  impl_->require_reach(tensor);
  if (values.dtype() != tensor.dtype()) {
    fail("values of ", values.dtype(), " cannot be written into a tensor of ", tensor.dtype());
  }
  translating_errors([&] {
    const Buffer buffer = stand_in(tensor, *impl_->backend);
    impl_->backend->write(on_host(values), address_in(buffer, tensor, first, values.size()));
    impl_->backend->finish();
  });
}

DeviceUsage Device::usage() const {
  const auto [buffers, bytes] = Residence::usage(*impl_->backend);
  return {buffers, bytes, impl_->backend->reserved_bytes()};
}

void Device::dispose() const {
  Residence::free_all(*impl_->backend);
  impl_->backend->trim();
}

Loan Device::borrow(std::vector<Tensor> tensors) const { return {*this, std::move(tensors)}; }

bool Device::accepts(std::string_view node, const std::map<std::string, TensorFacts>& inputs,
                     const NamedTensors& constants) const {
  std::vector<Port> ports;
  InputShapes shapes;
  for (const auto& [name, facts] : inputs) {
    std::vector<Dimension> axes;
    for (const int64_t size : shapes[name] = facts.shape) axes.push_back({size});
    ports.push_back({name, facts.dtype, axes});
  }
  const auto is_own = [&](const Step& step) {
    return !step.is_on_host && step.kernel->name() != "reference";
  };
  try {
    return translating_errors([&] {
      const auto engine = impl_->engine(true, [&](WeightStore& weights) {
        return onnx::make_source(onnx::single_node(node, ports, constants), weights);
      });
      const Job job(engine->heap());
      Call call{engine->shared_source()};
      engine->checker().fill(engine->checker().placeholders(shapes), {}, call);
      const auto plan = engine->plan_for(call, call.sizes);
      return !plan->is_probe && std::ranges::all_of(plan->stages, [&](const Stage& stage) {
        return std::ranges::all_of(stage.steps, is_own);
      });
    });
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Unsupported) throw;
    return false;
  }
}

FusedFunction Device::compile(std::string_view expression) const {
  return FusedFunction(Model(
      impl_->engine(false, [&](WeightStore&) { return make_expression_source(expression); })));
}

Loan::Loan(const Device& device, std::vector<Tensor> originals) : originals_(std::move(originals)) {
  for (const Tensor& original : originals_) {
    if (original.is_on_device()) fail("only a tensor in host memory can be borrowed");
    copies_.push_back(device.upload(original));
  }
}

Loan::~Loan() {
  try {
    end();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the device has lost them.
  }
}

const Tensor& Loan::operator[](size_t position) const {
  if (position >= copies_.size()) fail("the loan has no tensor number ", position);
  return copies_[position];
}

void Loan::end() {
  const std::vector<Tensor> originals = std::exchange(originals_, {});
  for (size_t position = 0; position < originals.size(); ++position) {
    Residence& copy = *copies_[position].residence();
    // The first write was the upload. An original that is only read may lie in read-only memory.
    if (copy.is_live() && copy.writes() > 1) originals[position].assign(on_host(copies_[position]));
    copy.free();
  }
}

std::vector<std::string> FusedFunction::variables() const {
  std::vector<std::string> names;
  for (const Port& port : model_.inputs()) names.push_back(port.name);
  return names;
}

Tensor FusedFunction::operator()(const NamedTensors& arguments) const {
  return Context(model_).run(arguments, {.on_device = {model_.outputs()[0].name}}).at(0);
}

}  // namespace infer
