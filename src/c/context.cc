#include "handles.h"

using infer::Context;
using infer::c::attempt;
using infer::c::create;
using infer::c::given;

struct infer_context {
  Context context;
  infer::RunOptions options = {};
};

namespace {

std::vector<std::string> names_of(const char* const* names, size_t count) {
  std::vector<std::string> copies;
  for (const char* name : given(names, count, "a list of names")) {
    copies.emplace_back(given(name, "a name"));
  }
  return copies;
}

infer::NamedTensors named(const char* const* names, std::span<const infer_tensor* const> tensors) {
  infer::NamedTensors result;
  for (const std::string& name : names_of(names, tensors.size())) {
    if (result.find(name) != nullptr) throw infer::Error("input \"" + name + "\" is given twice");
    result.set(name, given(tensors[result.size()], "an input")->tensor);
  }
  return result;
}

}  // namespace

infer_error* infer_context_new(const infer_model* model, infer_context** context) {
  return create(context, [&] { return Context(given(model, "the model")->model); });
}

void infer_context_free(infer_context* context) { delete context; }

infer_error* infer_context_run(infer_context* context, const char* const* input_names,
                               const infer_tensor* const* inputs, size_t input_count,
                               const char* const* output_names, infer_tensor** outputs,
                               size_t output_count) {
  return attempt([&] {
    given(outputs, output_count, "the place for the outputs");
    given(context, "the context")->options.outputs = names_of(output_names, output_count);
    const infer::NamedTensors results = context->context.run(
        named(input_names, given(inputs, input_count, "the list of inputs")), context->options);
    std::vector<std::unique_ptr<infer_tensor>> handles;
    for (const std::string& name : context->options.outputs) {
      handles.push_back(std::make_unique<infer_tensor>(infer_tensor{results[name].contiguous()}));
    }
    for (auto& handle : handles) *outputs++ = handle.release();
  });
}

void infer_context_set_timeout(infer_context* context, double seconds) {
  context->options.timeout.reset();
  if (seconds != 0) context->options.timeout.emplace(seconds);
}

void infer_context_cancel(infer_context* context) { context->context.cancel(); }

void infer_context_set_seed(infer_context* context, uint64_t seed) {
  context->context.set_seed(seed);
}

infer_error* infer_context_keep_state(infer_context* context, const char* const* outputs,
                                      const char* const* inputs, size_t count) {
  return attempt([&] {
    Context& kept = given(context, "the context")->context;
    const std::vector<std::string> fed = names_of(inputs, count);
    std::vector<infer::StateLink> links;
    for (const std::string& output : names_of(outputs, count)) {
      links.push_back({output, fed[links.size()]});
    }
    links.empty() ? kept.keep_state() : kept.keep_state(links);
  });
}

infer_error* infer_context_reset_state(infer_context* context) {
  return attempt([&] { given(context, "the context")->context.reset_state(); });
}
