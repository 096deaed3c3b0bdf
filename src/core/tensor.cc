#include "infer/tensor.h"

#include <algorithm>
#include <cstring>

#include "core/convert.h"
#include "core/job.h"
#include "core/strided.h"
#include "core/text.h"

namespace infer {
namespace {

std::shared_ptr<void> allocate_elements(DType dtype, int64_t count) {
  if (dtype == DType::String) return allocate_strings(count);
  auto block = Job::heap().allocate(checked_mul(count, static_cast<int64_t>(size_of(dtype))));
  if (is_plain(dtype)) return block;
  auto* const items = static_cast<Tensor*>(block.get());
  std::uninitialized_default_construct_n(items, count);
  return {items, [block, count](Tensor* first) { std::destroy_n(first, count); }};
}

}  // namespace

std::string to_string(const Shape& shape) { return shape.empty() ? "scalar" : join(shape, "x"); }

Tensor::Tensor(std::shared_ptr<void> data, DType dtype, Shape shape, Shape strides)
    : data_(std::move(data)),
      shape_(std::move(shape)),
      strides_(std::move(strides)),
      size_(volume(shape_)),
      dtype_(dtype) {
  if (strides_.empty()) strides_ = row_major_strides(shape_);
  if (strides_.size() != shape_.size()) {
    fail("a tensor of shape ", shape_, " was given ", strides_.size(), " strides");
  }
}

Tensor Tensor::uninitialized(DType dtype, Shape shape) {
  auto data = allocate_elements(dtype, volume(shape));
  return share(std::move(data), dtype, std::move(shape));
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  if (is_plain(dtype)) std::memset(tensor.mutable_data(), 0, tensor.byte_size());
  return tensor;
}

Tensor Tensor::share(std::shared_ptr<void> data, DType dtype, Shape shape) {
  return {std::move(data), dtype, std::move(shape), {}};
}

Tensor Tensor::at(std::shared_ptr<Residence> residence, DType dtype, Shape shape) {
  Tensor tensor = share(std::move(residence), dtype, std::move(shape));
  tensor.is_on_device_ = true;
  return tensor;
}

Tensor Tensor::borrow(const void* data, DType dtype, Shape shape, Shape strides,
                      std::function<void()> release) {
  if (!data && volume(shape) > 0) fail("a tensor of shape ", shape, " borrows a null pointer");
  std::shared_ptr<void> owner;
  if (release) {
    owner.reset(static_cast<char*>(nullptr), [call = std::move(release)](char*) { call(); });
  }
  return {{owner, const_cast<void*>(data)}, dtype, std::move(shape), std::move(strides)};
}

Tensor Tensor::sequence(std::span<const Tensor> items) {
  Tensor sequence = uninitialized(DType::Sequence, {std::ssize(items)});
  std::ranges::copy(items, sequence.mutable_items().begin());
  return sequence;
}

Tensor Tensor::map(const Tensor& keys, const Tensor& values) {
  if (keys.rank() != 1 || keys.shape_ != values.shape_) {
    fail("a map needs two vectors of one length, not ", keys.shape_, " and ", values.shape_);
  }
  Tensor map = sequence({keys, values});
  map.dtype_ = DType::Map;
  return map;
}

std::span<Tensor> Tensor::mutable_items() const {
  require_contiguous(is_container(dtype_) ? dtype_ : DType::Sequence);
  return {static_cast<Tensor*>(data_.get()), static_cast<size_t>(size_)};
}

const Tensor& Tensor::map_keys() const {
  require_contiguous(DType::Map);
  require_size(2);
  return items()[0];
}

const Tensor& Tensor::map_values() const { return *std::next(&map_keys()); }

bool Tensor::is_contiguous() const { return is_row_major(shape_, strides_); }

Tensor Tensor::clone() const {
  Tensor copy = uninitialized(dtype_, shape_);
  copy.assign(*this);
  if (is_container(dtype_)) {
    for (Tensor& item : copy.mutable_items()) item = item.clone();
  }
  return copy;
}

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : clone(); }

Tensor Tensor::reshaped(Shape shape) const {
  if (volume(shape) != size_) fail("a tensor of shape ", shape_, " cannot become ", shape);
  Tensor result = share(contiguous().data_, dtype_, std::move(shape));
  result.is_on_device_ = is_on_device_;
  return result;
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return contiguous();
  Tensor result = uninitialized(dtype, shape_);
  convert(contiguous(), result);
  return result;
}

Tensor Tensor::view(Shape shape, Shape strides, int64_t offset) const {
  void* const first = static_cast<std::byte*>(mutable_data()) + offset * int64_t(size_of(dtype_));
  return {{data_, first}, dtype_, std::move(shape), std::move(strides)};
}

Tensor Tensor::slice(int axis, int64_t start, int64_t length) const {
  require_axis(axis);
  if (start < 0 || length < 0 || start > shape_[axis] - length) {
    fail(length, " positions from ", start, " do not fit axis ", axis, " of ", shape_);
  }
  Shape shape = shape_;
  shape[axis] = length;
  return view(std::move(shape), strides_, start * strides_[axis]);
}

void Tensor::assign(const Tensor& source) const {
  if (source.dtype_ != dtype_ || source.shape_ != shape_) {
    fail("cannot assign ", source.dtype_, " ", source.shape_, " to ", dtype_, " ", shape_);
  }
  const RowWalk walk(shape_, {strides_, source.strides_});
  copy_rows(walk, 0, walk.rows(), dtype_, mutable_data(), source.data());
}

int64_t Tensor::capacity(int axis) const {
  require_axis(axis);
  return axis == growing_axis_ ? capacity_ : shape_[axis];
}

Tensor Tensor::resized(int axis, int64_t length) const {
  int64_t room = capacity(axis);
  const int64_t kept = std::min(length, shape_[axis]);
  Shape shape = shape_;
  shape[axis] = room;
  Tensor whole = view(shape, strides_);
  if (length > room) {
    shape[axis] = room = std::max(length, 2 * room);
    whole = uninitialized(dtype_, shape);
    whole.slice(axis, 0, kept).assign(*this);
  }
  const Tensor added = whole.slice(axis, kept, length - kept);
  added.assign(zeros(dtype_, {}).view(added.shape_, Shape(rank(), 0)));
  Tensor result = whole.slice(axis, 0, length);
  result.growing_axis_ = axis;
  result.capacity_ = room;
  return result;
}

void Tensor::refuse_access() {
  fail("the tensor is on a device: read it through that device first");
}

void Tensor::require_size(size_t count) const {
  if (count != static_cast<size_t>(size_)) fail(count, " values do not fill the shape ", shape_);
}

void Tensor::require_contiguous(DType dtype) const {
  if (dtype != dtype_) fail("a tensor of ", dtype_, " was read as ", dtype);
  if (!is_contiguous()) fail("a strided tensor was read as an array: call contiguous() first");
}

void Tensor::require_axis(int axis) const {
  if (axis < 0 || axis >= rank()) fail("a tensor of shape ", shape_, " has no axis ", axis);
}

void NamedTensors::set(std::string name, Tensor tensor) {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found == entries_.end()) {
    entries_.emplace_back(std::move(name), std::move(tensor));
  } else {
    found->second = std::move(tensor);
  }
}

const Tensor* NamedTensors::find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

const Tensor& NamedTensors::operator[](std::string_view name) const {
  if (const Tensor* tensor = find(name)) return *tensor;
  std::vector<std::string> names;
  for (const Entry& entry : entries_) names.push_back(quote(entry.first));
  fail("no tensor is named ", quote(name), "; the names are: ", join(names, ", "));
}

const Tensor& NamedTensors::at(size_t position) const {
  if (position >= size()) fail("there is no tensor number ", position, " among ", size());
  return entries_[position].second;
}

}  // namespace infer
