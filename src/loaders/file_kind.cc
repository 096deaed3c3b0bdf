#include "loaders/file_kind.h"

#include <algorithm>
#include <array>
#include <string>

namespace infer {
namespace {

struct FileKind {
  std::size_t offset;
  std::string_view signature;
  std::string_view name;
  std::string_view advice;
};

constexpr std::string_view kExport = "Export the model to ONNX first";

constexpr auto kKinds = std::to_array<FileKind>({
    {0, "version https://git-lfs", "a Git LFS pointer", "Fetch the real file with `git lfs pull`"},
    {0, "<", "an HTML or XML page", "If it was downloaded, use the link to the raw file"},
    {0, "{", "JSON text", "If it was downloaded, it may hold the server's error message"},
    {0, "PK\x03\x04", "a zip archive", "Unpack it or, if it is a PyTorch checkpoint, export it"},
    {0, "\x1f\x8b", "a gzip archive", "Unpack it first"},
    {257, "ustar", "a tar archive", "Unpack it first"},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint", kExport},
    {0, "\x80\x04", "a Python pickle", kExport},
    {0, "\x80\x05", "a Python pickle", kExport},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", kExport},
    {0, "GGUF", "a GGUF model", "Look for the model's ONNX release"},
    {4, "TFL3", "a TensorFlow Lite model", kExport},
    {4, "ORTM", "in ONNX Runtime's own .ort format", "Use the .onnx file that it was made from"},
    {7, {"\0{\"", 3}, "a safetensors file", kExport},
    {0, "\x93NUMPY", "a NumPy array", "Such a file holds one tensor, and its name ends in .npy"},
});

}  // namespace

void reject_known_mistakes(const ByteSource& source, std::string_view expected) {
  if (source.size() == 0) fail("it is empty");
  const std::string head = source.read({0, std::min<std::uint64_t>(source.size(), 512)});
  const std::size_t first_ink = head.find_first_not_of(" \t\r\n");
  for (const FileKind& kind : kKinds) {
    const std::size_t start = kind.offset == 0 ? first_ink : kind.offset;
    if (start < head.size() && std::string_view(head).substr(start).starts_with(kind.signature)) {
      if (kind.name == expected) return;
      fail("it is ", kind.name, ", not ", expected, ". ", kind.advice, '.');
    }
  }
}

}  // namespace infer
