#include "handles.h"
#include "infer/compare.h"

using infer::DType;
using infer::Error;
using infer::Tensor;
using infer::c::create;
using infer::c::given;

namespace {

static_assert(INFER_F32 == static_cast<int>(DType::F32));
static_assert(INFER_NONE == static_cast<int>(DType::None));

infer::Shape shape_of(const int64_t* sizes, size_t rank) {
  const auto shape = given(sizes, rank, "the shape");
  return {shape.begin(), shape.end()};
}

Tensor view_of(infer_dtype dtype, const int64_t* shape, size_t rank, const void* data,
               size_t bytes) {
  if (dtype < 0 || dtype >= INFER_STRING) {
    throw Error(std::to_string(dtype) + " is not a type of number");
  }
  if (bytes > 0) given(data, "the data");
  Tensor view = Tensor::borrow(data, static_cast<DType>(dtype), shape_of(shape, rank));
  const size_t width = size_of(view.dtype());
  if (bytes % width != 0 || bytes / width != view.size()) {
    throw Error(std::to_string(bytes) + " bytes are not those of " + type_of(view));
  }
  return view;
}

}  // namespace

infer_error* infer_tensor_borrow(infer_dtype dtype, const int64_t* shape, size_t rank,
                                 const void* data, size_t bytes, infer_tensor** tensor) {
  return create(tensor, [&] { return view_of(dtype, shape, rank, data, bytes); });
}

infer_error* infer_tensor_copy(infer_dtype dtype, const int64_t* shape, size_t rank,
                               const void* data, size_t bytes, infer_tensor** tensor) {
  return create(tensor, [&] { return view_of(dtype, shape, rank, data, bytes).clone(); });
}

infer_error* infer_tensor_of_strings(const int64_t* shape, size_t rank, const char* const* strings,
                                     const size_t* lengths, size_t count, infer_tensor** tensor) {
  return create(tensor, [&] {
    std::vector<std::string> copies;
    for (const char* text : given(strings, count, "the list of strings")) {
      given(text, "a string");
      copies.push_back(lengths ? std::string(text, lengths[copies.size()]) : std::string(text));
    }
    return Tensor::copy(copies, shape_of(shape, rank));
  });
}

infer_error* infer_tensor_of_items(infer_dtype dtype, const infer_tensor* const* items,
                                   size_t count, infer_tensor** tensor) {
  return create(tensor, [&] {
    std::vector<Tensor> all;
    for (const infer_tensor* item : given(items, count, "the list of items")) {
      all.push_back(given(item, "an item")->tensor);
    }
    if (dtype == INFER_SEQUENCE) return Tensor::sequence(all);
    if (dtype == INFER_MAP && count == 2) return Tensor::map(all[0], all[1]);
    if (dtype == INFER_NONE && count == 0) return Tensor::none();
    throw Error("items make a sequence; or, if they are two, a map; or, if none, an absent value");
  });
}

void infer_tensor_free(infer_tensor* tensor) { delete tensor; }

infer_dtype infer_tensor_dtype(const infer_tensor* tensor) {
  return static_cast<infer_dtype>(tensor->tensor.dtype());
}

size_t infer_tensor_rank(const infer_tensor* tensor) { return tensor->tensor.rank(); }

const int64_t* infer_tensor_shape(const infer_tensor* tensor) {
  return tensor->tensor.shape().data();
}

size_t infer_tensor_size(const infer_tensor* tensor) { return tensor->tensor.size(); }

const void* infer_tensor_data(const infer_tensor* tensor) {
  return is_plain(tensor->tensor.dtype()) ? tensor->tensor.data() : nullptr;
}

const char* infer_tensor_string(const infer_tensor* tensor, size_t index, size_t* length) {
  if (tensor->tensor.dtype() != DType::String || index >= infer_tensor_size(tensor)) return nullptr;
  const std::string& text = tensor->tensor.values<std::string>()[index];
  if (length != nullptr) *length = text.size();
  return text.c_str();
}

infer_error* infer_tensor_item(const infer_tensor* tensor, size_t index, infer_tensor** item) {
  return create(item, [&] {
    const std::span<const Tensor> items = given(tensor, "the tensor")->tensor.items();
    if (index >= items.size()) throw Error("there is no item " + std::to_string(index));
    return items[index].contiguous();
  });
}
