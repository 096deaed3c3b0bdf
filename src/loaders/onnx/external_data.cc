#include "loaders/onnx/external_data.h"

#include <algorithm>
#include <system_error>

#include "core/error.h"

namespace infer::onnx {
namespace {

namespace fs = std::filesystem;

/// The path with every link followed, or an empty one if it leads nowhere.
fs::path real_path(const fs::path& path) {
  std::error_code missing;
  return fs::canonical(path, missing);
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// In a Hugging Face cache, CACHE/REPO/snapshots/REVISION/FILE links into CACHE/REPO/blobs, whose
/// entries may link on into CACHE/blobs. Neither is resolved here, so neither may be a link itself.
std::vector<fs::path> hugging_face_blobs(fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.parent_path().filename() != "snapshots") continue;
    const fs::path repository = folder.parent_path().parent_path();
    const fs::path shared = repository.parent_path() / "blobs";
    if (real_path(shared / ".huggingface-shared-blobs").empty()) return {repository / "blobs"};
    return {repository / "blobs", shared};
  }
  return {};
}

}  // namespace

ExternalData ExternalData::in_folder(const fs::path& folder) { return {folder, {}}; }

ExternalData ExternalData::beside(const fs::path& model) {
  return {model.has_parent_path() ? model.parent_path() : ".", model};
}

ExternalData ExternalData::skipped() { return {{}, {}, true}; }

std::shared_ptr<const ByteSource> ExternalData::open(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  if (!open_file_ || location != open_location_) {
    open_file_ = std::make_shared<const ByteSource>(resolve(location));
    open_location_ = location;
  }
  return open_file_;
}

fs::path ExternalData::resolve(const std::string& location) const {
  if (folder_.empty()) fail("a model given as bytes needs the option external_data_folder");
  const fs::path relative = location;
  if (location.empty() || location.find('\0') != std::string::npos || relative.is_absolute() ||
      std::ranges::find(relative, "..") != relative.end()) {
    fail("its location must be a path inside the model's folder, with no \"..\"");
  }
  std::error_code error;
  fs::path file = fs::canonical(folder_ / relative, error);
  if (error) {
    fail(error.message(), ". The model keeps weights in this file, which must lie in ",
         quote(folder_.native()), '.');
  }
  const auto holds_file = [&](const fs::path& folder) { return lies_in(file, folder); };
  if (std::ranges::none_of(allowed_folders(), holds_file)) {
    fail("it links to ", quote(file.native()), ", outside the model's folder");
  }
  return file;
}

std::vector<fs::path> ExternalData::allowed_folders() const {
  const fs::path folder = real_path(folder_);
  std::vector<fs::path> folders = hugging_face_blobs(folder);
  folders.push_back(folder);
  folders.push_back(real_path(model_).parent_path());
  return folders;
}

}  // namespace infer::onnx
