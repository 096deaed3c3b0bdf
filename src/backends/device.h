#pragma once

#include <functional>
#include <memory>

#include "optim/target.h"

namespace infer {

/// Memory on a device. What the pointer means is the device's own affair: an address, or a handle.
using Buffer = std::shared_ptr<void>;

/// A place in a buffer, in bytes.
struct Address {
  void* buffer = nullptr;
  size_t offset = 0;

  bool operator==(const Address&) const = default;
};

/// Where one run of a step finds its operands. Each address is that of the first element.
struct Frame {
  std::span<const Address> inputs;
  std::span<const Address> outputs;
  Address scratch;
  // The step, for an error that the device finds only after the launch has returned.
  std::string_view op = {};
  std::string_view name = {};
};

/// The operands of a step once the symbols have values. Not all outputs are empty.
struct BoundOperands {
  std::span<const Strided> inputs;
  std::span<const Shape> outputs;
  Sizes sizes;  ///< Valid for as long as the launch.
  /// Of the first output. They are row-major, as the others' are, unless `Kernel::writes` agreed.
  Shape result_strides;
};

/// A kernel that is fitted to sizes. Many threads may run it at once, each with its own frame, and
/// it may return before the device has finished.
struct Launch {
  std::function<void(const Frame&)> run;
  size_t scratch_bytes = 0;
  std::string_view method = {};  ///< For reports, if these sizes get one of their own.
  /// Inputs of which it reads each element only to write the same element of its first output. That
  /// output may take the place of one that is laid out like it.
  std::vector<int> overwritable_inputs = {};
};

/// One node, compiled for all sizes within its guards. It outlives its launches.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// For reports.
  virtual std::string name() const = 0;
  /// Whether it has its own form of this input, a constant, and so is not given it.
  virtual bool holds(int /*input*/) const { return false; }
  /// Whether it can read an input that is not contiguous. If not, a copy is made first.
  virtual bool reads(int /*input*/, const Layout& /*layout*/) const { return false; }
  /// Whether it can write its only output with gaps, as a part of a larger tensor.
  virtual bool writes(const Layout& /*layout*/) const { return false; }
  /// Many threads may call this at once.
  virtual Launch bind(const BoundOperands& operands) const = 0;
};

/// A contiguous tensor on the host, and where on a device its elements come from.
struct Download {
  Address from;
  Tensor to;
};

/// Runs of bytes that lie at even distances, on both sides of a copy.
struct ByteRows {
  size_t bytes;
  size_t count = 1;
  size_t from_pitch = 0;
  size_t to_pitch = 0;
};

/// One device, as the engine drives it. It runs kernels in the order in which they are launched
/// from one thread. Any number of threads may use it at once.
class Backend : public Target, public std::enable_shared_from_this<Backend> {
 public:
  virtual std::string description() const = 0;
  /// The same for all who can use each other's buffers, and null if those are host memory.
  virtual const void* address_space() const { return this; }
  bool is_host() const { return address_space() == nullptr; }

  /// For an operator that it accepts. It must accept `Copy`, which reads and writes any layout.
  virtual std::unique_ptr<Kernel> compile(const Op& op, Inputs inputs) const = 0;
  /// Calls `launches`, which it may hold back and then start together.
  virtual void batch(const std::function<void()>& launches) const { launches(); }
  /// Waits for earlier launches.
  virtual void finish() const = 0;

  /// It may be let go while launches that use it are under way.
  virtual Buffer allocate(size_t bytes) const = 0;
  /// Puts a contiguous tensor where kernels can read it. It may be shared rather than copied.
  virtual Buffer upload(const Tensor& tensor) const;
  /// A buffer for kernels to write the elements of `tensor` into. It may be the tensor's own.
  virtual Buffer stand_in(const Tensor& tensor) const { return allocate(tensor.byte_size()); }
  virtual void write(const Tensor& from, Address to) const = 0;
  /// Waits for earlier launches. The result may be a view, which later launches can change.
  virtual Tensor download(Address from, const TensorType& type) const = 0;
  /// Waits for earlier launches, and for these.
  virtual void read(std::span<const Download> downloads) const;
  virtual void copy(Address from, Address to, const ByteRows& rows) const;

  /// What it has taken of the device's own memory, in use or kept for reuse.
  virtual size_t reserved_bytes() const { return 0; }
  /// Gives back what is kept for reuse.
  virtual void trim() const {}
};

/// A constant's elements on a device, in row-major order. All plans share the one copy.
Buffer uploaded(const Constant& constant, const Backend& device);

}  // namespace infer
