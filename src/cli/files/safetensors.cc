#include "files/safetensors.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "files/disk.h"
#include "infer/compare.h"
#include "infer/tensor_file.h"

// A file is the length of a JSON header in eight bytes, that header, and the tensors' values.
namespace infer::cli {
namespace {

using Json = nlohmann::json;

struct TypeName {
  std::string_view name;
  DType dtype;
};

constexpr auto kTypes = std::to_array<TypeName>({
    {"BOOL", DType::Bool},
    {"I8", DType::I8},
    {"I16", DType::I16},
    {"I32", DType::I32},
    {"I64", DType::I64},
    {"U8", DType::U8},
    {"U16", DType::U16},
    {"U32", DType::U32},
    {"U64", DType::U64},
    {"F8_E4M3", DType::F8E4M3},
    {"F8_E5M2", DType::F8E5M2},
    {"F8_E8M0", DType::F8E8M0},
    {"BF16", DType::BF16},
    {"F16", DType::F16},
    {"F32", DType::F32},
    {"F64", DType::F64},
});

/// Takes the tensor's bytes off the front of `rest`.
Tensor take_tensor(const std::string& name, const Json& entry, std::string_view& rest) {
  const std::string type_name = entry.at("dtype");
  const auto type = std::ranges::find(kTypes, type_name, &TypeName::name);
  if (type == kTypes.end()) throw Error("the type " + quote(type_name) + " is not supported");
  const Tensor view = Tensor::borrow(rest.data(), type->dtype, entry.at("shape").get<Shape>());
  if (view.size() > rest.size() / size_of(view.dtype())) {
    throw Error("it is truncated within " + quote(name));
  }
  // The bytes may be unaligned, and a bool may be any byte.
  const bool is_bool = view.dtype() == DType::Bool;
  const Tensor tensor = Tensor::uninitialized(is_bool ? DType::U8 : view.dtype(), view.shape());
  rest.remove_prefix(rest.copy(static_cast<char*>(tensor.mutable_data()), tensor.byte_size()));
  return is_bool ? tensor.cast(DType::Bool) : tensor;
}

NamedTensors take_tensors(Json header, std::string_view values) {
  header.erase("__metadata__");
  std::multimap<std::array<std::uint64_t, 2>, std::string> by_offsets;
  for (const auto& [name, entry] : header.items()) {
    by_offsets.emplace(entry.at("data_offsets").get<std::array<std::uint64_t, 2>>(), name);
  }
  NamedTensors tensors;
  std::string_view rest = values;
  for (const auto& [offsets, name] : by_offsets) {
    const std::uint64_t start = values.size() - rest.size();
    tensors.set(name, take_tensor(name, header[name], rest));
    if (offsets != std::array{start, values.size() - rest.size()}) {
      throw Error("the offsets of " + quote(name) + " do not fit its shape and its neighbours");
    }
  }
  return tensors;
}

}  // namespace

NamedTensors read_safetensors(const std::filesystem::path& path) {
  const std::string bytes = read_bytes(path);
  std::string_view rest = bytes;
  std::uint64_t length = 0;
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&length), sizeof length));
  if (length > rest.size()) throw Error("it is truncated, or is not a safetensors file");
  try {
    return take_tensors(Json::parse(rest.substr(0, length)), rest.substr(length));
  } catch (const Json::exception& error) {
    throw Error(std::string("its header is damaged: ") + error.what());
  }
}

void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors) {
  Json header = Json::object();
  std::string values;
  for (const auto& [name, given] : tensors) {
    if (!is_plain(given.dtype())) {
      throw Error(quote(name) + " is " + type_of(given) + ", which it cannot hold; use .json");
    }
    const bool has_name = std::ranges::count(kTypes, given.dtype(), &TypeName::dtype) > 0;
    const Tensor tensor = (has_name ? given : given.cast(numpy_dtype(given.dtype()))).contiguous();
    header[name] = {{"dtype", std::ranges::find(kTypes, tensor.dtype(), &TypeName::dtype)->name},
                    {"shape", tensor.shape()},
                    {"data_offsets", {values.size(), values.size() + tensor.byte_size()}}};
    values.append(static_cast<const char*>(tensor.data()), tensor.byte_size());
  }
  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::uint64_t length = (text.size() + 7) / 8 * 8;
  text.resize(length, ' ');
  write_bytes(path,
              std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + values);
}

}  // namespace infer::cli
