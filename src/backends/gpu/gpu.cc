#include "backends/gpu/gpu.h"

#include <utility>

#include "backends/gpu/prelude.h"
#include "core/job.h"
#include "ops/gather.h"

namespace infer::gpu {
namespace {

/// Each command of a batch that may fault has a record of its own, so the error can name its step.
constexpr int64_t kFaultRecords = 256;
constexpr int64_t kWordsInFault = 3;  // Its kind, an index and a length.
constexpr size_t kFaultBytes = kWordsInFault * sizeof(int64_t);

void clear_faults(Driver& driver, void* records) {
  const std::vector<std::byte> zeros(kFaultRecords * kFaultBytes);
  driver.write(zeros.data(), {records}, zeros.size());
}

}  // namespace

struct Gpu::Batch {
  Gpu* gpu;
  std::vector<Command> commands = {};
  std::vector<std::pair<std::string_view, std::string_view>> checking_steps = {};
};

thread_local Gpu::Batch* Gpu::open_batch_ = nullptr;

Gpu::Gpu(std::unique_ptr<Driver> driver, const std::filesystem::path& cache_folder)
    : driver_(std::move(driver)),
      pool_(*driver_),
      binaries_(cache_folder, cat(traits().compiler, kSharedPrelude)),
      faults_(pool_.take(kFaultRecords * kFaultBytes),
              [this](void* records) { pool_.give_back(records, kFaultRecords * kFaultBytes); }) {
  clear_faults(*driver_, faults_.get());
}

Buffer Gpu::allocate(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return {pool_.take(bytes), [self = shared_from_this(), bytes](void* buffer) {
            const std::scoped_lock freeing(self->mutex_);
            self->pool_.give_back(buffer, bytes);
          }};
}

size_t Gpu::reserved_bytes() {
  const std::scoped_lock lock(mutex_);
  return pool_.reserved_bytes();
}

void Gpu::trim() {
  const std::scoped_lock lock(mutex_);
  replays_.clear();
  pool_.trim();
}

const Program& Gpu::program(const std::string& text, const std::string& name) {
  std::unique_lock lock(mutex_);
  if (const auto known = programs_.find(text); known != programs_.end()) return *known->second;
  lock.unlock();
  poll_cancellation();
  std::optional<std::string> binary = binaries_.find(text);
  if (!binary) binaries_.keep(text, binary.emplace(driver_->compile(text)));
  lock.lock();
  return *programs_.try_emplace(text, driver_->load(*binary, name)).first->second;
}

void Gpu::launch(Command command, const Frame& frame) {
  if (!open_batch_ || open_batch_->gpu != this) {
    // An error is thrown from here, and so the caller names the step.
    return batch([&] { launch(std::move(command), {}); });
  }
  auto& steps = open_batch_->checking_steps;
  if (command.work->may_fault) {
    if (steps.size() == kFaultRecords) flush();
    command.buffers.push_back({faults_.get(), steps.size() * kFaultBytes});
    steps.emplace_back(frame.op, frame.name);
  }
  open_batch_->commands.push_back(std::move(command));
}

void Gpu::batch(const std::function<void()>& launches) {
  flush();
  Batch own{this};
  struct Reopen {
    ~Reopen() { open_batch_ = outer; }
    Batch* outer;
  } const reopen{std::exchange(open_batch_, &own)};
  launches();
  flush();
}

void Gpu::flush() {
  if (!open_batch_ || open_batch_->gpu != this || open_batch_->commands.empty()) return;
  const Batch batch = std::exchange(*open_batch_, {this});
  const std::scoped_lock lock(mutex_);
  replays_.start(*driver_, batch.commands);
  if (!batch.checking_steps.empty()) throw_first_fault(batch);
}

void Gpu::throw_first_fault(const Batch& batch) {
  std::vector<int64_t> words(batch.checking_steps.size() * kWordsInFault);
  const Download records{{faults_.get()}, Tensor::borrow(words, {std::ssize(words)})};
  driver_->read({&records, 1});
  for (size_t number = 0; number < batch.checking_steps.size(); ++number) {
    const int64_t* const fault = &words[number * kWordsInFault];
    if (fault[0] == 0) continue;
    clear_faults(*driver_, faults_.get());
    const auto raise = [&] {
      if (fault[0] == kBadIndex) fail_on_index(fault[1], fault[2]);
      fail("an integer is divided by zero");
    };
    const auto& [op, name] = batch.checking_steps[number];
    op.empty() ? raise() : at_place([&] { return cat(op, " ", quote(name)); }, raise);
  }
}

}  // namespace infer::gpu
