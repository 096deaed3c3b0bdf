#include "api/model_impl.h"
#include "backends/registry.h"
#include "core/float_mode.h"
#include "core/job.h"
#include "core/machine.h"
#include "infer/context.h"
#include "loaders/onnx/reader.h"
#include "loaders/onnx/source.h"
#include "runtime/state_ports.h"

namespace infer {
namespace {

template <class Read>
std::shared_ptr<Model::Impl> make_engine(const ModelOptions& options, const Read& read) {
  const FloatMode mode(FloatMode::Denormals::Kept);
  Cancellation deadline;
  deadline.reset(options.load_timeout);
  return translating_errors([&] {
    auto engine = std::make_shared<Model::Impl>(
        open_device(options.device, options.threads, options.allow_tf32), options.memory_limit,
        options.optimize,
        [&](WeightStore& weights) {
          const Job job(Job::heap(), &deadline);
          return onnx::make_source(read(), weights, options.custom_operators);
        },
        options.cache_limit, options.threads);
    engine->has_found_no_gpu = options.device == "auto" && engine->device().is_host();
    return engine;
  });
}

int loading_threads(const ModelOptions& options) {
  return options.threads > 0 ? options.threads : usable_cores();
}

}  // namespace

Model Model::load(const std::filesystem::path& path, const ModelOptions& options) {
  return Model(
      make_engine(options, [&] { return onnx::read_document(path, loading_threads(options)); }));
}

Model Model::from_bytes(std::span<const std::byte> bytes, const ModelOptions& options) {
  return Model(make_engine(options, [&] {
    return onnx::read_document(bytes, options.external_data_folder, loading_threads(options));
  }));
}

const std::vector<Port>& Model::inputs() const { return impl_->source().inputs(); }
const std::vector<Port>& Model::outputs() const { return impl_->source().outputs(); }
const Metadata& Model::metadata() const { return impl_->source().metadata(); }
std::vector<StateLink> Model::usual_state() const { return usual_links(impl_->source()); }
std::string Model::device() const {
  return cat(impl_->device().description(), impl_->has_found_no_gpu ? ", as no GPU was found" : "");
}

ModelStatistics Model::statistics() const {
  const auto [plans, shapes, weights, hits, misses] = impl_->statistics();
  return {
      plans, shapes, weights, impl_->heap().bytes_in_use(), hits, misses, impl_->cache().bytes()};
}

void Model::prepare(const InputShapes& shapes, const std::vector<std::string>& outputs) const {
  Context(*this).prepare(shapes, {outputs});
}

bool Model::is_cached(const InputShapes& shapes, const std::vector<std::string>& outputs) const {
  return Context(*this).is_cached(shapes, {outputs});
}

bool Model::evict(const InputShapes& shapes, const std::vector<std::string>& outputs) const {
  return Context(*this).evict(shapes, {outputs});
}

void Model::release_memory() const { impl_->release_memory(); }

}  // namespace infer
