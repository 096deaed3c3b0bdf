#pragma once

#include <atomic>

#include "backends/device.h"

namespace infer {

/// The memory of a tensor that lives on a device, which all copies of the tensor share.
class Residence {
 public:
  struct Usage {
    size_t buffers = 0;
    size_t bytes = 0;
  };

  static Tensor allocate(std::shared_ptr<const Backend> device, DType dtype, Shape shape);
  /// Of all that live in the device's address space, and have not been freed.
  static Usage usage(const Backend& device);
  static void free_all(const Backend& device);

  Residence(std::shared_ptr<const Backend> device, size_t bytes);
  Residence(const Residence&) = delete;
  Residence& operator=(const Residence&) = delete;
  ~Residence() { free(); }

  const Backend& device() const { return *device_; }
  bool is_in(const Backend& device) const {
    return device.address_space() == device_->address_space();
  }
  bool is_live() const;
  /// These throw if it was freed. A run that has the buffer can finish.
  Buffer buffer() const;
  Buffer buffer_to_write();
  /// How often that was asked for.
  size_t writes() const { return writes_; }
  void free();

 private:
  std::shared_ptr<const Backend> device_;
  size_t bytes_;
  Buffer buffer_;
  std::atomic<size_t> writes_ = 0;
};

// These take contiguous tensors that live anywhere.

/// The tensor itself if it is in host memory, and else a copy there.
Tensor on_host(const Tensor& tensor);
/// A buffer from which the device can read the tensor.
Buffer fetch(const Tensor& tensor, const Backend& device);
/// A buffer into which the device can write the elements of the tensor.
Buffer stand_in(const Tensor& tensor, const Backend& device);
/// Brings what was written there into the tensor. It may leave that to a download, which it adds.
void deliver(const Buffer& written, const Backend& device, const Tensor& tensor,
             std::vector<Download>& downloads);

}  // namespace infer
