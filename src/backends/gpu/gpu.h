#pragma once

#include <mutex>
#include <unordered_map>

#include "backends/gpu/binary_cache.h"
#include "backends/gpu/buffer_pool.h"
#include "backends/gpu/replays.h"

namespace infer::gpu {

/// A driver as all threads and models share it: its memory, its programs and its queue.
class Gpu : public std::enable_shared_from_this<Gpu> {
 public:
  explicit Gpu(std::unique_ptr<Driver> driver,
               const std::filesystem::path& cache_folder = BinaryCache::usual_folder());

  const Traits& traits() const { return driver_->traits(); }

  /// Calls `action(driver)` after this thread's earlier launches, with no other thread in the
  /// driver.
  template <class Action>
  auto with_driver(const Action& action) {
    flush();
    const std::scoped_lock lock(mutex_);
    return action(*driver_);
  }

  Buffer allocate(size_t bytes);
  size_t reserved_bytes();
  void trim();

  /// Compiles the text, unless it is known. The program lives as long as this does.
  const Program& program(const std::string& text, const std::string& name);

  /// Starts the command, or adds it to this thread's batch. The frame names it in errors.
  void launch(Command command, const Frame& frame);
  void batch(const std::function<void()>& launches);

 private:
  struct Batch;

  void flush();
  void throw_first_fault(const Batch& batch);

  static thread_local Batch* open_batch_;

  std::recursive_mutex mutex_;
  std::unique_ptr<Driver> driver_;
  BufferPool pool_;
  BinaryCache binaries_;
  std::unordered_map<std::string, std::unique_ptr<Program>> programs_;
  Replays replays_;
  std::unique_ptr<void, std::function<void(void*)>> faults_;  // All zero, between batches.
};

}  // namespace infer::gpu
