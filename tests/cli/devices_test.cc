#include "cli/program.h"

namespace infer::test {
namespace {

using testing::HasSubstr;
using DevicesCommand = ProgramTest;

TEST_F(DevicesCommand, ListsEachBackEndAndNeverFallsBackUnasked) {
  const auto backends = infer_json({"devices"})["backends"];
  EXPECT_EQ(backends[0]["devices"][0]["key"], "cpu");
  EXPECT_EQ(backends[1]["name"], "cuda");
  bool has_gpu = false;
  for (const auto& backend : backends) {
    for (const auto& device : backend["devices"]) has_gpu = has_gpu || device["is_gpu"];
    if (!backend["devices"].empty()) continue;
    EXPECT_THAT(infer({"devices"}).out, HasSubstr(backend["problem"].get<std::string>()));
    expect_error({"run", digits, "--device", backend["name"]}, 1, backend["problem"]);
  }
  const Outcome automatic = infer({"run", digits, "--input", digit, "--device", "auto"});
  EXPECT_EQ(automatic.status, 0);
  EXPECT_EQ(automatic.err.find("no GPU was found") == std::string::npos, has_gpu);
}

}  // namespace
}  // namespace infer::test
