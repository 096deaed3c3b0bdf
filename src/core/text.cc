#include "core/text.h"

#include <pthread.h>

#include <map>
#include <mutex>

#include "core/checked.h"
#include "core/job.h"

namespace infer {
namespace {

/// The strings of one tensor. Kernels see only addresses, so each block can be found by its own.
class StringBlock {
 public:
  explicit StringBlock(int64_t count)
      : heap_(Job::heap()), memory_(heap_.allocate(checked_mul(count, sizeof(std::string)))) {
    end_ = std::uninitialized_default_construct_n(begin(), count);
    const std::scoped_lock lock(all().mutex);
    all().by_start[begin()] = this;
  }
  StringBlock(const StringBlock&) = delete;
  StringBlock& operator=(const StringBlock&) = delete;

  ~StringBlock() {
    std::destroy(begin(), end_);
    const std::scoped_lock lock(all().mutex);
    all().by_start.erase(begin());
    heap_.refund(characters_);
  }

  std::string* begin() const { return static_cast<std::string*>(memory_.get()); }

  /// An element in the caller's own memory is not charged for.
  static void charge(const std::string* element, size_t characters) {
    const std::scoped_lock lock(all().mutex);
    const auto after = all().by_start.upper_bound(element);
    if (after == all().by_start.begin()) return;
    StringBlock& block = *std::prev(after)->second;
    if (!std::less()(element, block.end_)) return;
    block.heap_.charge(characters);
    block.characters_ += characters;
  }

 private:
  struct Registry {
    std::mutex mutex;
    std::map<const std::string*, StringBlock*> by_start;
  };

  /// It is never destroyed, since a static tensor may outlive it.
  static Registry& all() {
    static Registry* const registry = [] {
      auto* const made = new Registry;
      constexpr auto kUnlock = [] { all().mutex.unlock(); };
      pthread_atfork([] { all().mutex.lock(); }, kUnlock, kUnlock);
      return made;
    }();
    return *registry;
  }

  Heap& heap_;  // The memory keeps it alive.
  std::shared_ptr<void> memory_;
  std::string* end_;
  size_t characters_ = 0;
};

}  // namespace

std::shared_ptr<void> allocate_strings(int64_t count) {
  const auto block = std::make_shared<StringBlock>(count);
  return {block, block->begin()};
}

void copy_element(std::string& to, const std::string& from) {
  if (from.size() > to.capacity()) StringBlock::charge(&to, from.size() - to.capacity());
  to = from;
}

}  // namespace infer
