// What ONNX's own cases leave out. Cells of size 1 let each result be worked out by hand.
#include <gmock/gmock.h>

#include "infer/context.h"
#include "support/expect.h"
#include "support/onnx_builder.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Runs a cell on the sequence 1, 2, 3, with every input weight 1 and every recurrent weight 2.
NamedTensors run_cell(const std::string& type, std::int64_t directions, std::int64_t gates,
                      std::int32_t length, const Attributes& attributes) {
  OnnxBuilder m;
  const auto weights = [&](float each) {
    return m.weight(Tensor::copy(Floats(directions * gates, each), {directions, gates, 1}));
  };
  const Strings inputs{m.input("x", DType::F32), weights(1), weights(2), "",
                       m.weight(Tensor::copy({length}, {1}))};
  for (const std::string& name : m.node_with_outputs(2, type, inputs, attributes)) m.output(name);
  return Context(Model::from_bytes(m.bytes()))
      .run({{"x", Tensor::copy<float>({1, 2, 3}, {3, 1, 1})}});
}

TEST(RecurrentOperators, GiveEachDirectionItsFunctionAndStopAtTheLength) {
  const NamedTensors outputs = run_cell("RNN", 2, 1, 2,
                                        {{"direction", "bidirectional"},
                                         {"activations", Strings{"Relu", "Affine"}},
                                         {"activation_alpha", Floats{3}},
                                         {"activation_beta", Floats{1}}});
  // Forward: 1, then 2 + 2 * 1. Backward: 3 * 2 + 1, then 3 * (1 + 2 * 7) + 1.
  EXPECT_THAT(elements<float>(outputs.at(0)), ElementsAre(1, 46, 4, 7, 0, 0));
  EXPECT_THAT(elements<float>(outputs.at(1)), ElementsAre(4, 46));
}

TEST(RecurrentOperators, ClipAndCoupleTheGates) {
  const NamedTensors outputs = run_cell(
      "LSTM", 1, 4, 3, {{"activations", Strings(3, "Relu")}, {"clip", 0.5}, {"input_forget", 1}});
  // Every gate is a half, so the memory goes 1/4, 3/8, 7/16, and half of it shows.
  EXPECT_THAT(elements<float>(outputs.at(0)), ElementsAre(0.125, 0.1875, 0.21875));
}

TEST(RecurrentOperators, RefuseWhatDoesNotFit) {
  EXPECT_THAT(error_of([] { run_cell("GRU", 1, 4, 3, {}); }), HasSubstr("3 gates"));
  EXPECT_THAT(error_of([] { run_cell("GRU", 2, 3, 3, {}); }), HasSubstr("1 directions"));
  EXPECT_THAT(error_of([] { run_cell("RNN", 1, 1, 3, {{"activations", Strings{"Gelu"}}}); }),
              HasSubstr("no activation"));
}

}  // namespace
}  // namespace infer::test
