// The fuzz target that loads a model and runs it.

#include <onnx/defs/printer.h>

#include <algorithm>
#include <sstream>

#include "fuzz/mutator.h"
#include "infer/infer.h"

namespace infer::fuzz {
namespace {

constexpr std::size_t kMemoryLimit = 16 << 20;
constexpr std::chrono::milliseconds kTimeout(250);

const std::vector<pb::ModelProto>& donors() {
  static const std::vector<pb::ModelProto> models = read_cases("seeds.txt");
  return models;
}

NamedTensors run_afresh(const Model& model, const NamedTensors& inputs) {
  Context context(model);
  context.set_seed(1);
  return context.run(inputs, {.timeout = kTimeout});
}

void load_and_run(const Case& given, Dice& dice) {
  const Model model = Model::from_bytes(
      given.model(), {.threads = 1, .optimize = !dice.one_in(4), .memory_limit = kMemoryLimit});
  // New memory holds other junk each time, which an element that was never written would show.
  if (!are_identical(run_afresh(model, given.inputs), run_afresh(model, given.inputs))) {
    throw std::logic_error("two runs gave different bits");
  }
  try {
    Context context(model);
    if (!model.usual_state().empty()) context.keep_state();
    context.run(resized(given.inputs, dice.below(12), dice), {.timeout = kTimeout});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): other sizes need not fit.
  }
}

}  // namespace

const std::vector<std::string>& seeds() {
  static const std::vector<std::string> files = [] {
    std::vector<std::string> all;
    for (const pb::ModelProto& model : donors()) all.push_back(model.SerializeAsString());
    return all;
  }();
  return files;
}

std::string mutate(const std::string& bytes, Dice& dice) {
  pb::ModelProto model;
  if (!model.ParseFromString(bytes)) return bytes;
  mutate(model, donors(), dice);
  return model.SerializeAsString();
}

std::string exercise(const std::string& bytes) {
  Dice dice(std::hash<std::string>()(bytes));
  try {
    load_and_run(Case(bytes), dice);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::string describe(const std::string& bytes) {
  constexpr int kMostShown = 12;
  pb::ModelProto model;
  if (!model.ParseFromString(bytes)) return "(not an ONNX file)";
  for (pb::TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
    if (tensor.float_data_size() > kMostShown) tensor.clear_float_data();
    if (tensor.int32_data_size() > kMostShown) tensor.clear_int32_data();
  }
  return pb::ProtoToString(model);
}

}  // namespace infer::fuzz
