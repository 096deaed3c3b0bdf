#include "cli/program.h"
#include "infer/tensor_file.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using InnerTensors = ProgramTest;

TEST_F(InnerTensors, AreReadAndFed) {
  const std::string inner = "/6/Flatten_output_0";
  const std::string both = folder / "both.npz";
  const std::string data_set = save_data_set("set", {read_tensors(digit).at(0)});
  infer_json({"run", digits, "--data-set", data_set, "--output", inner, "--output", "probabilities",
              "--save-outputs", both});
  EXPECT_EQ(read_tensors(both)[inner].shape(), (Shape{1, 128}));

  const std::string chances = save("chances.npz", {{"probabilities", read_tensors(both).at(1)}});
  const Outcome fed = infer({"run", digits, "--input", inner + "=" + both, "--expect", chances});
  EXPECT_EQ(fed.status, 0) << fed.err;
  EXPECT_THAT(fed.out + fed.err, Not(HasSubstr("generated")));
  // The image is given and not read, so other features give another answer.
  const std::string other = save("other.npz", {{inner, random_floats({1, 128})}});
  EXPECT_EQ(infer({"run", digits, "--data-set", data_set, "--input", inner + "=" + other,
                   "--expect", chances})
                .status,
            3);
  expect_error({"run", digits, "--output", inner, "--output", "/6/Flat"}, 1,
               R"(no tensor "/6/Flat"; it has "/6/Flatten_output_0")");
}

}  // namespace
}  // namespace infer::test
