#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "infer/dtype.h"

namespace infer {

using Shape = std::vector<std::int64_t>;

/// Spells a shape as "1x3x224x224", or "scalar".
std::string to_string(const Shape& shape);

/// Opaque to users: the memory of a tensor on a device.
class Residence;

/// An array. Copies of a tensor share its elements; `clone` duplicates them.
class Tensor {
 public:
  /// A float32 tensor with no elements.
  Tensor() = default;

  static Tensor uninitialized(DType dtype, Shape shape);
  static Tensor zeros(DType dtype, Shape shape);

  /// A tensor that owns a copy of `values`.
  template <class Range>
  static Tensor copy(const Range& values, Shape shape) {
    return borrow(values, std::move(shape)).clone();
  }
  template <class T>
  static Tensor copy(std::initializer_list<T> values, Shape shape) {
    return copy(std::span(values), std::move(shape));
  }
  template <class T>
  static Tensor scalar(const T& value) {
    return copy(std::span(&value, 1), {});
  }

  /// A view of `values`, which must outlive it.
  template <class Range>
  static Tensor borrow(const Range& values, Shape shape) {
    using Element = std::remove_cvref_t<decltype(*std::data(values))>;
    Tensor tensor = borrow(std::data(values), dtype_of<Element>(), std::move(shape));
    tensor.require_size(std::size(values));
    return tensor;
  }
  template <class T>
  static Tensor borrow(std::vector<T>&& temporary, Shape shape) = delete;

  /// A view of any memory. `strides` count elements, and default to row-major order. `release` is
  /// called once no tensor refers to the memory.
  static Tensor borrow(const void* data, DType dtype, Shape shape, Shape strides = {},
                       std::function<void()> release = {});

  /// A row-major tensor over `data`, which it keeps alive.
  static Tensor share(std::shared_ptr<void> data, DType dtype, Shape shape);
  /// How a `Device` makes its tensors.
  static Tensor at(std::shared_ptr<Residence> residence, DType dtype, Shape shape);

  /// A list of tensors, which it shares. Their shapes may differ.
  static Tensor sequence(std::span<const Tensor> items);
  static Tensor sequence(std::initializer_list<Tensor> items) { return sequence(std::span(items)); }
  /// A map, from two vectors of one length, which it shares.
  static Tensor map(const Tensor& keys, const Tensor& values);
  /// An optional value that is absent. One that is present is just the value.
  static Tensor none() { return uninitialized(DType::None, {0}); }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return strides_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  /// The number of elements.
  std::int64_t size() const { return size_; }
  std::size_t byte_size() const { return static_cast<std::size_t>(size_) * size_of(dtype_); }
  /// Whether the elements lie in row-major order with no gaps.
  bool is_contiguous() const;

  /// Whether a `Device` holds the elements. Then only it can read them, and all that would reach
  /// them from here throws.
  bool is_on_device() const { return is_on_device_; }
  Residence* residence() const {
    return is_on_device_ ? static_cast<Residence*>(data_.get()) : nullptr;
  }

  const void* data() const { return shared_data().get(); }
  void* mutable_data() const { return shared_data().get(); }
  /// The first element, as a pointer that keeps the memory alive.
  const std::shared_ptr<void>& shared_data() const {
    if (is_on_device_) refuse_access();
    return data_;
  }

  /// The elements of a contiguous tensor. Throws if `T` is not their type.
  template <class T>
  std::span<const T> values() const {
    return mutable_values<T>();
  }
  template <class T>
  std::span<T> mutable_values() const {
    require_contiguous(dtype_of<T>());
    return {static_cast<T*>(mutable_data()), static_cast<std::size_t>(size_)};
  }

  /// The tensors in a contiguous container. Those in a model's output may share memory with each
  /// other and with the model, so clone one before writing to it.
  std::span<const Tensor> items() const { return mutable_items(); }
  std::span<Tensor> mutable_items() const;
  /// These throw if this is not a map.
  const Tensor& map_keys() const;
  const Tensor& map_values() const;

  /// A container's items are cloned too.
  Tensor clone() const;
  /// This tensor if it is contiguous, else a clone.
  Tensor contiguous() const;
  /// The same elements under another shape. Shares memory if this tensor is contiguous.
  Tensor reshaped(Shape shape) const;
  /// The elements converted to another numeric type, as C++ converts them, except that floats
  /// saturate when they become integers.
  Tensor cast(DType dtype) const;
  /// Another view of the same memory, starting `offset` elements on. Bounds are not checked.
  Tensor view(Shape shape, Shape strides, std::int64_t offset = 0) const;
  /// The view of `length` positions from `start` on one axis.
  Tensor slice(int axis, std::int64_t start, std::int64_t length) const;
  /// Overwrites the elements with those of a tensor of the same type and shape.
  void assign(const Tensor& source) const;

  /// The length that `axis` can reach without moving the elements.
  std::int64_t capacity(int axis) const;
  /// This tensor with another length on `axis`; new elements are zero. It shares memory while the
  /// capacity lasts, and then moves to twice the room, so growing step by step takes linear time.
  Tensor resized(int axis, std::int64_t length) const;

 private:
  Tensor(std::shared_ptr<void> data, DType dtype, Shape shape, Shape strides);
  [[noreturn]] static void refuse_access();
  void require_size(std::size_t count) const;
  void require_contiguous(DType dtype) const;
  void require_axis(int axis) const;

  std::shared_ptr<void> data_;
  Shape shape_{0};
  Shape strides_{1};
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
  int growing_axis_ = -1;
  DType dtype_ = DType::F32;
  bool is_on_device_ = false;
};

/// Tensors with names, in order: a model's inputs or outputs, or the contents of a file.
class NamedTensors {
 public:
  using Entry = std::pair<std::string, Tensor>;

  NamedTensors() = default;
  NamedTensors(std::initializer_list<Entry> entries) : entries_(entries) {}
  explicit NamedTensors(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  /// Adds a tensor, or replaces the one that has this name.
  void set(std::string name, Tensor tensor);
  /// The tensor with this name, or null.
  const Tensor* find(std::string_view name) const;
  /// These throw if there is no such tensor.
  const Tensor& operator[](std::string_view name) const;
  const Tensor& at(std::size_t position) const;

  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace infer
