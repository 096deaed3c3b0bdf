#include "runtime/residence.h"

#include <mutex>
#include <unordered_set>

namespace infer {
namespace {

struct Ledger {
  std::mutex mutex;  // It also guards their buffers.
  std::unordered_set<Residence*> live;
};

/// Never destroyed, since a tensor may be a global.
Ledger& ledger() {
  static auto& all = *new Ledger;
  return all;
}

}  // namespace

Tensor Residence::allocate(std::shared_ptr<const Backend> device, DType dtype, Shape shape) {
  if (!is_plain(dtype)) unsupported("only numbers can live on a device, not a ", dtype);
  const int64_t bytes = checked_mul(volume(shape), static_cast<int64_t>(size_of(dtype)));
  return Tensor::at(std::make_shared<Residence>(std::move(device), bytes), dtype, std::move(shape));
}

Residence::Residence(std::shared_ptr<const Backend> device, size_t bytes)
    : device_(std::move(device)), bytes_(bytes), buffer_(device_->allocate(bytes)) {
  const std::scoped_lock lock(ledger().mutex);
  ledger().live.insert(this);
}

Residence::Usage Residence::usage(const Backend& device) {
  const std::scoped_lock lock(ledger().mutex);
  Usage usage;
  for (const Residence* residence : ledger().live) {
    if (residence->is_in(device)) usage = {usage.buffers + 1, usage.bytes + residence->bytes_};
  }
  return usage;
}

void Residence::free_all(const Backend& device) {
  const std::scoped_lock lock(ledger().mutex);
  std::erase_if(ledger().live, [&](Residence* residence) {
    if (!residence->is_in(device)) return false;
    residence->buffer_.reset();
    return true;
  });
}

bool Residence::is_live() const {
  const std::scoped_lock lock(ledger().mutex);
  return ledger().live.contains(const_cast<Residence*>(this));
}

Buffer Residence::buffer() const {
  const std::scoped_lock lock(ledger().mutex);
  if (!ledger().live.contains(const_cast<Residence*>(this))) {
    fail("the tensor has been freed on its device");
  }
  return buffer_;
}

Buffer Residence::buffer_to_write() {
  ++writes_;
  return buffer();
}

void Residence::free() {
  Buffer last;  // It goes after the lock, since a device may take its time.
  const std::scoped_lock lock(ledger().mutex);
  ledger().live.erase(this);
  last.swap(buffer_);
}

Tensor on_host(const Tensor& tensor) {
  const Residence* const residence = tensor.residence();
  if (!residence) return tensor;
  const Buffer buffer = residence->buffer();
  const Download download{{buffer.get()}, Tensor::uninitialized(tensor.dtype(), tensor.shape())};
  residence->device().read({&download, 1});
  return download.to;
}

Buffer fetch(const Tensor& tensor, const Backend& device) {
  const Residence* const residence = tensor.residence();
  if (!residence) return device.upload(tensor);
  return residence->is_in(device) ? residence->buffer() : device.upload(on_host(tensor));
}

Buffer stand_in(const Tensor& tensor, const Backend& device) {
  Residence* const residence = tensor.residence();
  if (!residence) return device.stand_in(tensor);
  const Buffer own = residence->buffer_to_write();
  return residence->is_in(device) ? own : device.allocate(tensor.byte_size());
}

void deliver(const Buffer& written, const Backend& device, const Tensor& tensor,
             std::vector<Download>& downloads) {
  const Residence* const residence = tensor.residence();
  if (residence ? residence->is_in(device) : written.get() == tensor.data()) return;
  if (!residence && !device.is_host()) return downloads.push_back({{written.get()}, tensor});
  const Tensor values = device.download({written.get()}, {tensor.dtype(), tensor.shape()});
  if (!residence) return tensor.assign(values);
  residence->device().write(values, {residence->buffer().get()});
  residence->device().finish();
}

}  // namespace infer
