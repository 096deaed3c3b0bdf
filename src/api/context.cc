#include "infer/context.h"

#include "api/model_impl.h"
#include "runtime/executor.h"

namespace infer {

struct Context::Impl {
  explicit Impl(const Model& source) : model(source), executor(*source.impl()) {}

  /// Calls `work` on the state, with what it allocates charged to the model.
  template <class Work>
  auto with_state(const Work& work) {
    const Job job(model.impl()->heap());
    return translating_errors([&] { return work(executor.state()); });
  }

  NamedTensors placeholders(const InputShapes& shapes) {
    return model.impl()->checker().placeholders(shapes, executor.state().tied_inputs());
  }

  Model model;
  Executor executor;
};

Context::Context(const Model& model)
    : impl_(translating_errors([&] { return std::make_unique<Impl>(model); })) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

NamedTensors Context::run(const NamedTensors& inputs, const RunOptions& options) {
  impl_->executor.cancellation().reset(options.timeout);
  return translating_errors([&] {
    return impl_->executor.run(inputs, {options.outputs, options.last_position, options.on_device},
                               options.into);
  });
}

void Context::prepare(const InputShapes& shapes, const RunOptions& options) {
  impl_->executor.cancellation().reset(options.timeout);
  translating_errors([&] {
    impl_->executor.prepare(impl_->placeholders(shapes), {options.outputs, options.last_position});
  });
}

bool Context::is_cached(const InputShapes& shapes, const RunOptions& options) {
  return impl_->executor.ask_cache(&PlanCache::contains, impl_->placeholders(shapes),
                                   {options.outputs, options.last_position});
}

bool Context::evict(const InputShapes& shapes, const RunOptions& options) {
  return impl_->executor.ask_cache(&PlanCache::remove, impl_->placeholders(shapes),
                                   {options.outputs, options.last_position});
}

void Context::keep_state(const std::vector<StateLink>& links) {
  const Engine& engine = *impl_->model.impl();
  impl_->with_state([&](State& state) { state = State(engine.source(), engine.device(), links); });
}

void Context::keep_state() {
  const std::vector<StateLink> links = impl_->model.usual_state();
  if (links.empty()) fail("no output of the model is named as state usually is: name the pairs");
  keep_state(links);
}

std::vector<StateLink> Context::state_links() const { return impl_->executor.state().links(); }

NamedTensors Context::state() const {
  return impl_->with_state([](const State& state) { return state.read(); });
}

void Context::set_state(const NamedTensors& tensors) {
  impl_->with_state([&](State& state) { state.write(tensors); });
}

void Context::reset_state() { impl_->executor.state().reset(); }
std::int64_t Context::state_length() const { return impl_->executor.state().length(); }
void Context::truncate_state(std::int64_t length) { impl_->executor.state().truncate(length); }

Context Context::fork() const {
  Context other(impl_->model);
  impl_->with_state([&](const State& state) { other.impl_->executor.state() = state.fork(); });
  return other;
}

void Context::set_seed(std::uint64_t seed) { impl_->executor.set_seed(seed); }

void Context::release_memory() {
  translating_errors([&] { impl_->executor.release_memory(); });
}

void Context::cancel() { impl_->executor.cancellation().request(); }

}  // namespace infer
