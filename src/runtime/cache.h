#pragma once

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "infer/tensor.h"

namespace infer {

/// Immutable values by a key of integers, for many threads at once. When their bytes pass the
/// bound, the least recently used go.
template <class T>
class Cache {
 public:
  using Pointer = std::shared_ptr<const T>;

  /// The `spared` most recently used values stay whatever they cost.
  Cache(std::size_t bound, std::size_t spared) : bound_(bound), spared_(spared) {}

  std::size_t bound() const { return bound_; }
  std::size_t bytes() const { return bytes_; }
  /// How many values have gone so far.
  std::size_t removals() const { return removals_; }

  Pointer find(const Shape& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : use(found->second);
  }

  /// The most recently used value that fits.
  template <class Fits>
  Pointer find_if(const Fits& fits) {
    const std::scoped_lock lock(mutex_);
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (fits(*entry->value)) return use(entry);
    }
    return nullptr;
  }

  /// This does not count as a use.
  template <class Fits>
  bool contains(const Fits& fits) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(entries_, [&](const Entry& entry) { return fits(*entry.value); });
  }

  /// Returns the values that had to go.
  std::vector<Pointer> insert(const Shape& key, Pointer value, std::size_t bytes) {
    std::vector<Pointer> evicted;
    const std::scoped_lock lock(mutex_);
    auto place = index_.find(key);
    if (place == index_.end()) {
      std::list<Entry> fresh = {{key}};  // Spliced in once nothing more can throw.
      place = index_.emplace(key, fresh.begin()).first;
      entries_.splice(entries_.begin(), fresh);
    }
    use(place->second);
    Entry& entry = entries_.front();
    bytes_ += bytes - std::exchange(entry.bytes, bytes);
    entry.value.swap(value);
    while (bytes_ > bound_ && entries_.size() > spared_) {
      evicted.push_back(remove(std::prev(entries_.end())));
    }
    return evicted;
  }

  /// Returns the values that went.
  template <class Fits>
  std::vector<Pointer> remove_if(const Fits& fits) {
    std::vector<Pointer> removed;
    const std::scoped_lock lock(mutex_);
    for (auto next = entries_.begin(); next != entries_.end();) {
      if (const auto entry = next++; fits(*entry->value)) removed.push_back(remove(entry));
    }
    return removed;
  }

 private:
  struct Entry {
    Shape key;
    Pointer value;
    std::size_t bytes = 0;
  };
  using Position = typename std::list<Entry>::iterator;

  Pointer use(Position entry) {
    entries_.splice(entries_.begin(), entries_, entry);
    return entry->value;
  }

  /// The value is handed on, so that it is destroyed after the lock is released.
  Pointer remove(Position entry) {
    Pointer value = std::move(entry->value);
    bytes_ -= entry->bytes;
    ++removals_;
    index_.erase(entry->key);
    entries_.erase(entry);
    return value;
  }

  const std::size_t bound_;
  const std::size_t spared_;
  std::mutex mutex_;
  std::list<Entry> entries_;
  std::map<Shape, Position> index_;
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<std::size_t> removals_ = 0;
};

}  // namespace infer
