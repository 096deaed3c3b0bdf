#pragma once

#include "backends/gpu/routines.h"

// What OpenCL and CUDA each provide. All else is written once, in this folder.
namespace infer::gpu {

/// Every generated kernel runs as a row of groups, each of this many threads.
constexpr int kThreads = 256;

/// A generated kernel, loaded on a device.
class Program {
 public:
  virtual ~Program() = default;
};

/// A generated kernel with its sizes, or else a call of a library.
struct Work {
  const Program* program = nullptr;
  int64_t groups = 0;
  std::vector<std::byte> numbers = {};
  bool may_fault = false;  ///< If so, its last buffer is where it reports a fault.
  Routine routine = {};
};

struct Command {
  /// A generated kernel's parameters are the buffers, and then this: their offsets and its numbers.
  void pack_arguments(std::vector<std::byte>& arguments) const;
  bool operator==(const Command& other) const;

  std::shared_ptr<const Work> work;
  std::vector<Address> buffers;
};

/// Commands that the device can start with one call.
class Recording {
 public:
  virtual ~Recording() = default;

  /// Gives the generated kernel of this number other buffers and sizes.
  virtual void update(size_t number, const Command& command) = 0;
  virtual void replay() = 0;
};

struct Traits {
  std::string description;
  std::string compiler;  ///< All but the source that a compiled kernel depends on.
  bool has_f64 = true;
  int64_t local_bytes = 48 << 10;  ///< The memory that the threads of a group can share.
  size_t routine_alignment = 1;    ///< What routines ask of the offsets of their buffers.
  std::vector<DType> library_types = {};
};

/// One device, with one queue that keeps its order. One thread at a time uses it, except that any
/// may call `compile`. A failure is an `Error`.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual const Traits& traits() const = 0;

  /// Null if the device has no room.
  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* buffer) noexcept = 0;
  /// The source can be reused at once.
  virtual void write(const void* from, Address to, size_t bytes) = 0;
  virtual void read(std::span<const Download> downloads) = 0;
  virtual void finish() = 0;

  /// Puts its dialect's prelude before the text, and returns a binary.
  virtual std::string compile(const std::string& text) const = 0;
  virtual std::unique_ptr<Program> load(const std::string& binary, const std::string& name) = 0;

  virtual void launch(const Command& command) = 0;
  /// Null if it cannot. Nothing runs.
  virtual std::unique_ptr<Recording> record(std::span<const Command> /*commands*/) { return {}; }

  // These return an empty routine for what no library of theirs can do.
  virtual Routine multiply(const MatrixProduct& /*product*/) { return {}; }
  virtual Routine convolve(const Convolution& /*convolution*/) { return {}; }
  virtual Routine attend(const PlainAttention& /*attention*/) { return {}; }
};

}  // namespace infer::gpu
