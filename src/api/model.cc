#include "api/model_impl.h"
#include "backends/registry.h"
#include "loaders/onnx/reader.h"
#include "loaders/onnx/source.h"

namespace infer {
namespace {

std::shared_ptr<Model::Impl> make_engine(const ModelOptions& options,
                                         const std::function<onnx::Document()>& read) {
  return translating_errors([&] {
    return std::make_shared<Model::Impl>(
        open_device(options.device, options.threads), options.memory_limit, options.optimize,
        [&](WeightStore& weights) {
          return onnx::make_source(read(), weights, options.custom_operators);
        });
  });
}

}  // namespace

Model Model::load(const std::filesystem::path& path, const ModelOptions& options) {
  return Model(make_engine(options, [&] { return onnx::read_document(path); }));
}

Model Model::from_bytes(std::span<const std::byte> bytes, const ModelOptions& options) {
  return Model(make_engine(
      options, [&] { return onnx::read_document(bytes, options.external_data_folder); }));
}

const std::vector<Port>& Model::inputs() const { return impl_->source().inputs(); }
const std::vector<Port>& Model::outputs() const { return impl_->source().outputs(); }
const Metadata& Model::metadata() const { return impl_->source().metadata(); }
std::string Model::device() const { return impl_->device().description(); }

ModelStatistics Model::statistics() const {
  const auto [plans, shapes, weights] = impl_->statistics();
  return {plans, shapes, weights, impl_->heap().bytes_in_use()};
}

}  // namespace infer
