#include "infer/context.h"

#include "api/model_impl.h"
#include "runtime/executor.h"

namespace infer {

struct Context::Impl {
  explicit Impl(const Model& source) : model(source), executor(*source.impl()) {}

  Model model;
  Executor executor;
};

Context::Context(const Model& model) : impl_(std::make_unique<Impl>(model)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

NamedTensors Context::run(const NamedTensors& inputs, const RunOptions& options) {
  impl_->executor.cancellation().reset(options.timeout);
  return translating_errors(
      [&] { return impl_->executor.run(inputs, options.outputs, options.into); });
}

void Context::set_seed(std::uint64_t seed) { impl_->executor.set_seed(seed); }

void Context::release_memory() { impl_->executor.release_memory(); }

void Context::cancel() { impl_->executor.cancellation().request(); }

}  // namespace infer
