#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "loaders/byte_source.h"

namespace infer::onnx {

/// Opens the files in which a model keeps its weights. A model may come from a stranger, so it
/// can reach only files that lie in its own folder once every link is followed.
class ExternalData {
 public:
  /// With an empty `folder`, every file is refused.
  static ExternalData in_folder(const std::filesystem::path& folder);
  /// Also allows the folder that `model` links into, and the blobs of its Hugging Face cache.
  static ExternalData beside(const std::filesystem::path& model);

  /// For a reader that makes do without the values.
  static ExternalData skipped();

  bool is_skipped() const { return is_skipped_; }
  /// The file at `location`, which stays open until another is asked for. Any thread may ask.
  std::shared_ptr<const ByteSource> open(const std::string& location);

 private:
  ExternalData(std::filesystem::path folder, std::filesystem::path model, bool is_skipped = false)
      : folder_(std::move(folder)), model_(std::move(model)), is_skipped_(is_skipped) {}

  std::filesystem::path resolve(const std::string& location) const;
  std::vector<std::filesystem::path> allowed_folders() const;

  std::filesystem::path folder_;
  std::filesystem::path model_;
  bool is_skipped_;
  std::mutex mutex_;
  std::string open_location_;
  std::shared_ptr<const ByteSource> open_file_;
};

}  // namespace infer::onnx
