#pragma once

#include "backends/registry.h"

namespace infer::test {

/// The CPU, for a test to change a part of.
class ForwardingDevice : public Backend {
 public:
  explicit ForwardingDevice(int threads = 1) : cpu_(open_device("cpu", threads)) {}

  std::string description() const override { return cpu_->description(); }
  const void* address_space() const override { return nullptr; }
  bool accepts(const Op& op, Inputs inputs) const override { return cpu_->accepts(op, inputs); }
  Rules preferences() const override { return cpu_->preferences(); }
  Rules fusions() const override { return cpu_->fusions(); }
  std::unique_ptr<Kernel> compile(const Op& op, Inputs inputs) const override {
    return cpu_->compile(op, inputs);
  }
  Buffer allocate(size_t bytes) const override { return cpu_->allocate(bytes); }
  Buffer upload(const Tensor& tensor) const override { return cpu_->upload(tensor); }
  Buffer stand_in(const Tensor& tensor) const override { return cpu_->stand_in(tensor); }
  Tensor download(Address from, const TensorType& type) const override {
    return cpu_->download(from, type);
  }
  void write(const Tensor& from, Address to) const override { cpu_->write(from, to); }
  void finish() const override { cpu_->finish(); }

 protected:
  const Backend& cpu() const { return *cpu_; }

 private:
  std::unique_ptr<Backend> cpu_;
};

}  // namespace infer::test
