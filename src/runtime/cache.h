#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "infer/tensor.h"

namespace infer {

/// Immutable values by a key of integers, for many threads at once. When their costs pass the
/// bound, the least recently used go, though never the newest.
template <class T>
class Cache {
 public:
  using Pointer = std::shared_ptr<const T>;

  explicit Cache(std::size_t bound) : bound_(bound) {}

  Pointer find(const Shape& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : use(found->second);
  }

  /// The most recently used value for which `fits(key, value)` holds.
  template <class Fits>
  Pointer find_if(const Fits& fits) {
    const std::scoped_lock lock(mutex_);
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (fits(entry->key, *entry->value)) return use(entry);
    }
    return nullptr;
  }

  /// Returns whether anything had to go.
  bool insert(const Shape& key, Pointer value, std::size_t cost) {
    std::list<Entry> evicted;  // Destroyed after the lock is released.
    const std::scoped_lock lock(mutex_);
    if (const auto old = index_.find(key); old != index_.end()) evict(old->second, evicted);
    entries_.push_front({key, std::move(value), cost});
    index_.emplace(key, entries_.begin());
    total_cost_ += cost;
    while (total_cost_ > bound_ && entries_.size() > 1) evict(std::prev(entries_.end()), evicted);
    return !evicted.empty();
  }

  void clear() {
    std::list<Entry> evicted;
    const std::scoped_lock lock(mutex_);
    while (!entries_.empty()) evict(entries_.begin(), evicted);
  }

 private:
  struct Entry {
    Shape key;
    Pointer value;
    std::size_t cost;
  };
  using Position = typename std::list<Entry>::iterator;

  Pointer use(Position entry) {
    entries_.splice(entries_.begin(), entries_, entry);
    return entry->value;
  }

  void evict(Position entry, std::list<Entry>& evicted) {
    total_cost_ -= entry->cost;
    index_.erase(entry->key);
    evicted.splice(evicted.end(), entries_, entry);
  }

  const std::size_t bound_;
  std::mutex mutex_;
  std::list<Entry> entries_;
  std::map<Shape, Position> index_;
  std::size_t total_cost_ = 0;
};

}  // namespace infer
