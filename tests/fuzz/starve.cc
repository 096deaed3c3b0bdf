// Loads and runs each seed model with the first allocation failing, then the second, and so on:
// once with that one alone, and once with all that follow it too.
//
//     starve FIRST STEP   takes every STEPth seed

#include <algorithm>
#include <array>
#include <iostream>
#include <optional>

#include "fuzz/allocator.h"
#include "fuzz/cases.h"
#include "infer/context.h"
#include "infer/error.h"

namespace infer::fuzz {
namespace {

/// Each stage that has succeeded is kept for the next try.
struct Attempt {
  NamedTensors run(const Case& given) {
    if (!model) model = Model::from_bytes(given.model(), options);
    if (!context) context.emplace(*model);
    context->set_seed(1);
    return context->run(given.inputs);
  }

  ModelOptions options = {.threads = 1};
  std::optional<Model> model;
  std::optional<Context> context;
};

/// Returns whether there was an allocation of this number.
bool fail_allocation(const Case& given, const NamedTensors& expected, int number, bool lasting) {
  Attempt attempt;
  std::optional<NamedTensors> outputs;
  bool has_struck = false;
  {
    const FailingAllocation failing(number, lasting);
    try {
      outputs = attempt.run(given);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::OutOfMemory) throw;
    }
    has_struck = failing.has_struck();
  }
  if (!outputs && attempt.model) outputs = attempt.run(given);
  if (outputs && !are_identical(*outputs, expected)) throw std::logic_error("the answer is wrong");
  return has_struck;
}

/// libonnx writes the bodies of these, and its messages do not survive a failed allocation.
bool has_standard_body(const pb::ModelProto& seed) {
  constexpr std::array kTypes = {"CenterCropPad", "FlexAttention", "MeanVarianceNormalization",
                                 "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"};
  return std::ranges::count(kTypes, seed.graph().node(0).op_type()) > 0;
}

bool sweep(const Case& given) {
  const NamedTensors expected = Attempt().run(given);
  int number = 0;
  try {
    for (const bool lasting : {false, true}) {
      const std::int64_t before = live_bytes();
      for (number = 0; fail_allocation(given, expected, number, lasting); ++number) {
        if (live_bytes() > before) throw std::logic_error("memory has leaked");
      }
    }
  } catch (const std::exception& error) {
    std::cout << "FINDING at allocation " << number << ": " << error.what() << '\n';
    return false;
  }
  std::cout << number << " allocations\n";
  return true;
}

}  // namespace
}  // namespace infer::fuzz

int main(int argc, char** argv) try {
  if (argc != 3) return EXIT_FAILURE;
  const auto seeds = infer::fuzz::read_cases("seeds.txt");
  bool passed = true;
  for (size_t index = std::stoul(argv[1]); index < seeds.size(); index += std::stoul(argv[2])) {
    if (infer::fuzz::has_standard_body(seeds[index])) continue;
    std::cout << "seed " << index << ": " << std::flush;  // So that a crash has a name.
    passed = infer::fuzz::sweep(infer::fuzz::Case(seeds[index].SerializeAsString())) && passed;
  }
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
