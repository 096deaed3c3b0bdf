#include <fstream>

#include "cli/program.h"
#include "infer/tensor_file.h"
#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class BenchWithState : public ProgramTest {
 protected:
  std::string save_text(const std::string& text) const {
    std::ofstream(folder / "model.onnx") << serialize_text(text);
    return folder / "model.onnx";
  }
};

TEST_F(BenchWithState, CarriesTheStateThroughAStream) {
  const std::string model = save_text(
      "g (float[1] x, float[1] state) => (float[1] y, float[1] stateN) {"
      " stateN = Add(state, x) y = Identity(stateN) }");
  const std::string inputs = save("in.npz", {{"x", vector_of({1})}, {"state", vector_of({100})}});
  for (const std::string option : {"--state", "--tie=stateN=state"}) {
    const auto result = infer_json({"bench", model, option, "--input", inputs, "--duration", "0",
                                    "--save-outputs", folder / "out.npz"});
    EXPECT_GT(result["chunks_per_second"], 0);
    EXPECT_THAT(elements<float>(read_tensors(folder / "out.npz")["y"]),
                ElementsAre(101 + int{result["data_sets"][0]["runs"]}));
  }
  expect_error({"bench", model, "--generate", "2"}, 1, "needs a model with an input \"input_ids\"");
  expect_error({"bench", digits, "--state"}, 1, "named as state usually is");
  expect_error({"bench", model, "--depth", "2"}, 2, "--generate");
}

TEST_F(BenchWithState, AssumesNoSizeForATiedInput) {
  const std::string model = save_text(
      "g (float[n] x, float[t] past) => (float[u] present) { present = Concat<axis = 0>(past, x) "
      "}");
  const auto result = infer_json({"bench", model, "--state", "--duration", "0"});
  EXPECT_EQ(result["data_sets"][0]["assumed_dims"].dump(), R"(["n"])");
}

TEST_F(BenchWithState, FillsTheCacheAndThenGenerates) {
  // Its logits are the sum of all the positions so far, and the length of the mask.
  const std::string model = save_text(R"(
    g (int64[1, n] input_ids, int32[1, n] position_ids, int64[1, all] attention_mask,
       float[1, t] past) => (float[1, 1, 2] logits, float[1, all] present) {
      positions = Cast<to = 1>(position_ids)
      present = Concat<axis = 1>(past, positions)
      mask = Cast<to = 1>(attention_mask)
      sum = ReduceSum(present)
      length = ReduceSum(mask)
      logits = Concat<axis = 1>(sum, length)
    })");
  const Strings arguments{"bench",          model,
                          "--generate",     "3",
                          "--depth",        "7",
                          "--duration",     "0",
                          "--save-outputs", folder / "out.npz"};
  const auto result = infer_json(arguments);
  EXPECT_GT(result["prompt_tokens_per_second"], 0);
  EXPECT_GT(result["tokens_per_second"], 0);
  EXPECT_EQ(result["data_sets"][0]["runs"], 3);
  EXPECT_THAT(elements<float>(read_tensors(folder / "out.npz")["logits"]), ElementsAre(45, 10));
  EXPECT_THAT(infer(arguments).out, HasSubstr("prompt tokens"));
}

}  // namespace
}  // namespace infer::test
