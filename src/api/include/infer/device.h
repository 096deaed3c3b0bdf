#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "infer/device_info.h"
#include "infer/model.h"
#include "infer/tensor.h"

namespace infer {

/// The CPU and every plugin, each with its devices or the reason why it has none.
std::vector<BackendInfo> list_devices();

struct DeviceUsage {
  std::size_t buffers = 0;  ///< Tensors that live on the device now.
  std::size_t bytes = 0;    ///< Their elements.
  /// All that the process has taken of a GPU's memory, for models too. It is zero for the CPU.
  std::size_t reserved_bytes = 0;
};

/// What is known of a tensor before it has values.
struct TensorFacts {
  DType dtype;
  Shape shape;
};

class Loan;
class FusedFunction;

/// A handle on a place where models run and tensors live. All handles on one device share its
/// tensors, and any number of threads may use them at once.
///
/// Its tensors can be inputs of a run, or be written by one. Each is freed with its last copy.
class Device {
 public:
  /// The first device that matches all the keys, which spaces or commas separate. GPUs come first.
  /// A key is "cpu", "gpu", "first", a back end ("cuda"), one of its devices ("cuda:1"), or a part
  /// of a vendor's or a device's name ("nvidia"). Throws, with the reasons, if nothing matches.
  static Device get(std::string_view keys);
  /// As `get`, but if nothing matches it is the CPU.
  static Device find(std::string_view keys);

  const DeviceInfo& info() const;
  /// What `ModelOptions::device` takes for this one.
  const std::string& key() const { return info().key; }
  /// Why `find` settled for the CPU. Empty if it did not.
  const std::string& fallback_reason() const;

  /// Its elements have no defined values.
  Tensor empty(DType dtype, Shape shape) const;
  /// Every element is the one in `value`, and has its type.
  Tensor filled(Shape shape, const Tensor& value) const;
  /// A copy of a tensor, from wherever that lives.
  Tensor upload(const Tensor& tensor) const;
  /// Frees its memory now. Using any copy of it afterwards is an error.
  void free(const Tensor& tensor) const;
  /// Whether it lives here, and has not been freed. The CPU also holds all ordinary tensors.
  bool holds(const Tensor& tensor) const;

  /// A copy in host memory.
  Tensor read(const Tensor& tensor) const;
  /// A vector of `count` elements, from number `first` on in row-major order.
  Tensor read(const Tensor& tensor, std::int64_t first, std::int64_t count) const;
  /// Overwrites as many elements as `values` has, from number `first` on.
  void write(const Tensor& tensor, const Tensor& values, std::int64_t first = 0) const;

  DeviceUsage usage() const;
  /// Frees all its tensors, and gives back the memory that is kept for reuse. Models go on.
  void dispose() const;

  /// Puts copies of host tensors here until the loan ends.
  Loan borrow(std::vector<Tensor> tensors) const;

  /// Whether it would run this ONNX node wholly on kernels of its own. The node is in ONNX's text
  /// syntax, as "y = Conv <strides = [2, 2]> (x, w)", and each of its inputs is named in `inputs`
  /// or in `constants`. Throws if the node is invalid.
  bool accepts(std::string_view node, const std::map<std::string, TensorFacts>& inputs,
               const NamedTensors& constants = {}) const;

  /// Makes one kernel of an element-wise expression, such as "where(x > 0, x, a * (exp(x) - 1))".
  FusedFunction compile(std::string_view expression) const;

  /// Opaque to users.
  struct Impl;

 private:
  explicit Device(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

/// Tensors that are on a device for a while. When it ends, as it does when an exception leaves its
/// scope, those that were written there are copied back into the originals, and all are freed.
class Loan {
 public:
  Loan(const Device& device, std::vector<Tensor> originals);
  Loan(Loan&&) = default;
  Loan& operator=(Loan&&) = delete;
  ~Loan();

  /// The copies on the device, in the order of the originals.
  const std::vector<Tensor>& tensors() const { return copies_; }
  const Tensor& operator[](std::size_t position) const;
  /// Ends it early. Unlike the destructor, this reports a device that has failed.
  void end();

 private:
  std::vector<Tensor> originals_;
  std::vector<Tensor> copies_;
};

/// A compiled expression. Any number of threads may call it at once.
class FusedFunction {
 public:
  /// In the order in which the expression first names them.
  std::vector<std::string> variables() const;
  /// The arguments broadcast as NumPy's do, and may live anywhere. The result is on the device.
  Tensor operator()(const NamedTensors& arguments) const;
  /// The same as a model, whose output is "result", for `inspect` and for contexts of one's own.
  const Model& model() const { return model_; }

 private:
  friend class Device;
  explicit FusedFunction(Model model) : model_(std::move(model)) {}

  Model model_;
};

}  // namespace infer
