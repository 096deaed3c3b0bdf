#include "backends/cpu/cpu_device.h"

#include "backends/cpu/conv_then_window.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/preferences.h"
#include "core/graph_ops.h"
#include "core/job.h"

namespace infer::cpu {
namespace {

class CpuDevice : public Backend {
 public:
  explicit CpuDevice(int threads) : threads_(threads) {}

  std::string description() const override {
    return cat("cpu (", instruction_set(), ", ", threads_.count(),
               threads_.count() == 1 ? " thread)" : " threads)");
  }
  const void* address_space() const override { return nullptr; }

  bool accepts(const Op& op, Inputs inputs) const override {
    return find_kernel(Site(op, inputs, threads_)) != nullptr;
  }
  Rules preferences() const override {
    return half_preferences() + integer_preferences() + group_preferences() + layout_preferences();
  }
  Rules fusions() const override { return {fuse_conv_and_window()}; }

  std::unique_ptr<Kernel> compile(const Op& op, Inputs inputs) const override {
    const Site site(op, inputs, threads_);
    return find_kernel(site)->make(site);
  }

  Buffer allocate(size_t bytes) const override { return Job::heap().allocate(bytes); }
  Buffer upload(const Tensor& tensor) const override { return tensor.shared_data(); }
  Buffer stand_in(const Tensor& tensor) const override { return tensor.shared_data(); }

  Tensor download(Address from, const TensorType& type) const override {
    return Tensor::borrow(pointer(from), type.dtype, type.shape);
  }

  void write(const Tensor& from, Address to) const override {
    download(to, {from.dtype(), from.shape()}).assign(from);
  }
  void finish() const override {}

 private:
  Threads threads_;
};

class ReferenceDevice final : public CpuDevice {
 public:
  ReferenceDevice() : CpuDevice(1) {}

  std::string description() const override { return "reference"; }
  bool accepts(const Op& op, Inputs /*inputs*/) const override { return op.as<Copy>() != nullptr; }
};

}  // namespace

std::unique_ptr<Backend> make_device(int threads) { return std::make_unique<CpuDevice>(threads); }

std::unique_ptr<Backend> make_reference_device() { return std::make_unique<ReferenceDevice>(); }

}  // namespace infer::cpu
