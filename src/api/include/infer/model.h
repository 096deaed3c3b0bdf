#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "infer/custom_operator.h"
#include "infer/signature.h"
#include "infer/state_link.h"

namespace infer {

/// Shapes by the names of inputs.
using InputShapes = std::map<std::string, Shape>;

struct ModelOptions {
  /// As a `cache_limit`, this keeps every plan and shape until the caller removes it.
  static constexpr std::size_t kUnbounded = std::numeric_limits<std::size_t>::max();

  /// Where the model runs: keys as `Device::get` takes them, such as "cpu" or "cuda:1"; or "auto"
  /// for a GPU if there is one.
  std::string device = "cpu";
  /// Zero means the least of the affinity mask, the cgroup quota and the physical cores.
  int threads = 0;
  /// When false, the graph runs as the file wrote it, with no rewrites.
  bool optimize = true;
  /// Bytes for weights, caches and runs together. Zero means the memory the process can get.
  std::size_t memory_limit = 0;
  /// Where a model given as bytes finds its external data. Without it, such data is refused.
  std::filesystem::path external_data_folder = {};
  /// These take the place of any other operator or function of their domain and name.
  std::vector<CustomOperator> custom_operators = {};
  /// Bytes for the plans and for what is kept of each shape. The least recently used go first. Zero
  /// means 64 MiB, or a quarter of the memory limit if that is less.
  std::size_t cache_limit = 0;
  /// Lets a GPU round the factors of float32 products to ten bits, as its tensor cores need.
  bool allow_tf32 = false;
  /// Loading throws a `Cancelled` error once this has passed.
  std::optional<std::chrono::duration<double>> load_timeout = {};
};

struct ModelStatistics {
  std::int64_t plans_built = 0;     ///< Times that the graph was built and optimized.
  std::int64_t shapes_bound = 0;    ///< Times that a plan was fitted to new sizes.
  std::int64_t weights_packed = 0;  ///< Times that a weight was put into a kernel's layout.
  std::size_t bytes_in_use = 0;     ///< What counts against the memory limit now.
  std::int64_t cache_hits = 0;      ///< Runs that found all their shapes in the cache.
  std::int64_t cache_misses = 0;    ///< Other runs that succeeded.
  std::size_t cache_bytes = 0;      ///< What counts against the cache's limit now.
};

/// A loaded model. It is immutable, copies share it, and any number of threads may use it at once.
class Model {
 public:
  /// Reads an ONNX file and all its weights. The file is not touched afterwards.
  static Model load(const std::filesystem::path& path, const ModelOptions& options = {});
  /// Reads an ONNX model from memory. The bytes are not needed afterwards.
  static Model from_bytes(std::span<const std::byte> bytes, const ModelOptions& options = {});

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  const Metadata& metadata() const;
  /// The outputs and inputs that are named as state usually is, such as "present.0.key" and
  /// "past_key_values.0.key", or "stateN" and "state".
  std::vector<StateLink> usual_state() const;

  /// The device in words, such as "cpu (AVX2, 8 threads)".
  std::string device() const;
  ModelStatistics statistics() const;

  /// Does now the work that the first run on these shapes would do, as far as it needs no data.
  /// Inputs whose shapes the model fixes may be left out. `outputs` is as in `RunOptions`.
  void prepare(const InputShapes& shapes, const std::vector<std::string>& outputs = {}) const;
  bool is_cached(const InputShapes& shapes, const std::vector<std::string>& outputs = {}) const;
  /// Removes these shapes from the cache. Returns whether they were there.
  bool evict(const InputShapes& shapes, const std::vector<std::string>& outputs = {}) const;
  /// Empties the cache, and gives the system the memory that no context or tensor still uses.
  void release_memory() const;

  /// Opaque to users.
  struct Impl;
  explicit Model(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  const std::shared_ptr<Impl>& impl() const { return impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace infer
