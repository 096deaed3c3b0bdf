#include "infer/tensor_file.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <system_error>

#include "api/model_impl.h"
#include "core/error.h"
#include "loaders/npy.h"
#include "loaders/npz.h"
#include "loaders/onnx/tensor_proto.h"
#include "loaders/onnx/value_proto.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

/// The files of `folder` that are called `prefix`K.pb, by K.
std::map<std::size_t, fs::path> numbered_files(const fs::path& folder, std::string_view prefix) {
  std::map<std::size_t, fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix)) continue;
    std::size_t number = 0;
    const auto parsed = std::from_chars(&name[prefix.size()], name.data() + name.size(), number);
    if (parsed.ec == std::errc() && std::string_view(parsed.ptr) == ".pb") files[number] = *entry;
  }
  if (error) fail("cannot read the data set ", quote(folder.native()), ": ", error.message());
  return files;
}

template <class Read>
auto reading(const fs::path& path, const Read& read) {
  return at_place([&] { return cat("cannot read ", quote(path.native())); },
                  [&] { return translating_errors(read); });
}

NamedTensors read_data_set(const fs::path& folder, std::string_view kind,
                           const std::vector<Port>& ports) {
  std::vector<Port> required = ports;
  std::erase_if(required, std::mem_fn(&Port::has_default));
  NamedTensors tensors;
  for (const auto& [position, file] : numbered_files(folder, cat(kind, '_'))) {
    const Port port = position < required.size() ? required[position] : Port();
    auto [name, tensor] = reading(file, [&] { return onnx::read_value_proto(file, port); });
    if (std::ranges::count(ports, name, &Port::name) == 0) {
      if (position >= required.size()) {
        fail(quote(file.native()), " matches no ", kind, " of the model, by name or by position");
      }
      name = port.name;
    }
    if (tensors.find(name) != nullptr) {
      fail(quote(file.native()), " is a second file for ", kind, ' ', quote(name));
    }
    tensors.set(name, tensor);
  }
  if (tensors.empty() && !required.empty()) {
    fail(quote(folder.native()), " holds no ", kind, "_0.pb. Is it a test_data_set_N folder?");
  }
  return tensors;
}

}  // namespace

NamedTensors read_tensors(const fs::path& path) {
  const auto read = [&]() -> NamedTensors {
    if (path.extension() == ".npz") return read_npz(path);
    if (path.extension() == ".npy") return {{"", read_npy(path)}};
    if (path.extension() == ".pb") return {onnx::read_tensor_proto(path)};
    unsupported("tensors are read from .npy, .npz and .pb files");
  };
  return reading(path, read);
}

void write_tensors(const fs::path& path, const NamedTensors& tensors) {
  const auto write = [&] {
    if (path.extension() == ".npz") return write_npz(path, tensors);
    if (path.extension() != ".npy") unsupported("tensors are written to .npz and .npy files");
    if (tensors.size() != 1) {
      fail("a .npy file holds one tensor, not ", tensors.size(), "; use .npz");
    }
    write_npy(path, tensors.at(0));
  };
  at_place([&] { return cat("cannot write ", quote(path.native())); },
           [&] { translating_errors(write); });
}

DType numpy_dtype(DType dtype) { return npy_dtype(dtype); }

NamedTensors read_data_set_inputs(const fs::path& folder, const std::vector<Port>& inputs) {
  return read_data_set(folder, "input", inputs);
}

NamedTensors read_data_set_outputs(const fs::path& folder, const std::vector<Port>& outputs) {
  return read_data_set(folder, "output", outputs);
}

}  // namespace infer
