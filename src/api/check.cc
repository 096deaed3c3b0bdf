#include "infer/check.h"

#include "api/model_impl.h"
#include "core/job.h"
#include "loaders/onnx/gaps.h"
#include "loaders/onnx/reader.h"
#include "loaders/onnx/source.h"

namespace infer {

ModelReport check(const std::filesystem::path& path, const ModelOptions& options) {
  return translating_errors([&] {
    const std::shared_ptr<Heap> heap = Heap::create(options.memory_limit);
    const Job job(*heap);
    onnx::Document document = onnx::read_document_alone(path);
    ModelReport report{.outputs = document.graph.outputs, .metadata = document.metadata};
    try {
      report.inputs = onnx::callers_inputs(document);
      WeightStore weights;
      const auto program =
          std::make_shared<onnx::Program>(std::move(document), weights, options.custom_operators);
      report.problems = onnx::find_problems(*program, weights);
    } catch (const Error& error) {
      report.problems = {error.what()};  // The graph is too broken to say more.
    }
    return report;
  });
}

}  // namespace infer
