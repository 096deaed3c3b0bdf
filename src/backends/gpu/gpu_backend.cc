#include "backends/gpu/gpu_backend.h"

#include <map>

#include "backends/gpu/kernel_table.h"
#include "core/graph_ops.h"
#include "core/half_floats.h"
#include "ops/conv.h"
#include "ops/integer_product.h"
#include "ops/layer_norm.h"
#include "ops/pool.h"
#include "optim/channels_last.h"

namespace infer::gpu {
namespace {

bool prefer_bytes_with_channels_last(Match& m) {
  IntegerProduct op = *m.root().op.as<IntegerProduct>();
  if (!op.core.as<Conv>() || op.core.as<Conv>()->window.channels_last) return false;
  Conv conv = *op.core.as<Conv>();
  conv.window.channels_last = true;
  op.core = conv;
  Values inputs = m.tap(m.root().inputs);
  for (const int image : {0, 2}) inputs[image] = move_axis(inputs[image], 1, -1);
  return m.replace(move_axis(wire(op, inputs), -1, 1));
}

/// Exporters widen 16-bit floats around a norm, as its kernel does anyway. Without those casts, the
/// gain that follows fits its epilogue, and three launches become one.
Rule keep_norms_narrow() {
  const Pattern x;
  const Pattern norm = patterns::op<LayerNorm>({patterns::call(Fn::Cast, {x})});
  return {"keep-norms-narrow", patterns::call(Fn::Cast, {norm}), [=](Match& m) {
            const Value wide = m.found(norm);
            const DType dtype = m.found(x).dtype();
            return is_half_float(dtype) && m.root().outputs[0].dtype == dtype &&
                   wide.dtype() == DType::F32 && wide.use_count() == 1 &&
                   m.replace(wire(wide.node().op, {m[x]}));
          }};
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::shared_ptr<Gpu> gpu, bool allows_tf32)
      : gpu_(std::move(gpu)), allows_tf32_(allows_tf32) {}

  std::string description() const override { return gpu_->traits().description; }
  const void* address_space() const override { return gpu_.get(); }

  bool accepts(const Op& op, Inputs inputs) const override {
    return find_kernel(op, inputs, gpu_->traits()) != nullptr;
  }
  Rules preferences() const override {
    return {
        channels_last<Conv>(),
        channels_last<ConvTranspose>(),
        channels_last<Pool>(),
        keep_norms_narrow(),
        {"prefer-channels-last", patterns::op<IntegerProduct>(), prefer_bytes_with_channels_last}};
  }

  std::unique_ptr<Kernel> compile(const Op& op, Inputs inputs) const override {
    return make_kernel(op, inputs, *this, *gpu_, allows_tf32_);
  }
  void batch(const std::function<void()>& launches) const override { gpu_->batch(launches); }
  void finish() const override {
    gpu_->with_driver([](Driver& driver) { driver.finish(); });
  }

  Buffer allocate(size_t bytes) const override { return gpu_->allocate(bytes); }

  void write(const Tensor& from, Address to) const override {
    if (from.size() == 0) return;
    const Tensor dense = from.contiguous();
    gpu_->with_driver([&](Driver& driver) { driver.write(dense.data(), to, dense.byte_size()); });
  }

  Tensor download(Address from, const TensorType& type) const override {
    const Download download{from, Tensor::uninitialized(type.dtype, type.shape)};
    read({&download, 1});
    return download.to;
  }

  void read(std::span<const Download> downloads) const override {
    std::vector<Download> filled;
    std::ranges::copy_if(downloads, std::back_inserter(filled),
                         [](const Download& download) { return download.to.size() > 0; });
    gpu_->with_driver([&](Driver& driver) { driver.read(filled); });
  }

  void copy(Address from, Address to, const ByteRows& rows) const override {
    if (rows.bytes == 0 || rows.count == 0) return;
    const size_t all = from.offset | to.offset | rows.bytes | rows.from_pitch | rows.to_pitch;
    const DType unit = all % sizeof(std::uint32_t) == 0 ? DType::U32 : DType::U8;
    const auto units = [&](size_t bytes) { return static_cast<int64_t>(bytes / size_of(unit)); };
    const Shape shape{static_cast<int64_t>(rows.count), units(rows.bytes)};
    const Operand source{unit, shape, {units(rows.from_pitch), 1}, {Origin::Kind::Input}};
    const Operand target{unit, shape, {units(rows.to_pitch), 1}, {Origin::Kind::Output}};
    const Op op = Copy{};
    Binder binder(*gpu_, false, op, {}, {source}, Result::plain(target));
    kCopy.bind(binder);
    const Launch launch = std::move(binder).finish({});
    // A batch of its own, since the caller may let go of the source next.
    gpu_->batch([&] { launch.run({{&from, 1}, {&to, 1}}); });
  }

  size_t reserved_bytes() const override { return gpu_->reserved_bytes(); }
  void trim() const override { gpu_->trim(); }

 private:
  std::shared_ptr<Gpu> gpu_;
  bool allows_tf32_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::shared_ptr<Gpu> gpu, bool allows_tf32) {
  return std::make_unique<GpuBackend>(std::move(gpu), allows_tf32);
}

std::unique_ptr<Backend> open_backend(int index, bool allows_tf32,
                                      std::unique_ptr<Driver> (*open_driver)(int)) {
  static std::mutex mutex;
  // Never destroyed: when the process exits, a vendor's library may have shut down first.
  static auto& open = *new std::map<int, std::shared_ptr<Gpu>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Gpu>& gpu = open[index];
  if (!gpu) gpu = std::make_shared<Gpu>(open_driver(index));
  return make_backend(gpu, allows_tf32);
}

}  // namespace infer::gpu
