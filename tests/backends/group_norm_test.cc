#include <gmock/gmock.h>

#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/layer_norm.h"
#include "ops/views.h"
#include "optim/optimized.h"

namespace infer::test {
namespace {

Value convolved(Value x, int64_t channels) {
  return wire(Conv{{{{}, {}}}}, {x, weight(x, {channels, ask_value(x.size(1)), 1, 1})});
}

Value in_groups(Value x, int64_t groups) {
  const Dim length = floor_div(x.size(1), groups) * x.size(2) * x.size(3);
  const Value rows = normalize_from(reshape(x, {x.size(0), groups, length}), 2, 1e-5);
  return reshape(rows, x.shape()) * weight(x, {1, ask_value(x.size(1)), 1, 1});
}

TEST(GroupNorm, StaysChannelsLastBetweenConvolutions) {
  // Groups of 10 channels straddle the kernel's strips, and 99 pixels make two of its bands.
  for (const int64_t groups : {1, 15, 75}) {
    const auto block = [=](Inputs x) {
      const Value image = convolved(move_axis(x[0], 3, 1), 150) + 3;
      return move_axis(convolved(in_groups(image, groups), 4) / 16, 1, 3);
    };
    for (const int64_t batch : {1, 3}) {
      EXPECT_THAT(optimized(block, {random_floats({batch, 9, 11, 5})}).steps,
                  testing::ElementsAre("Conv", "GroupNorm", "Conv"));
    }
  }
}

TEST(GroupNorm, LeavesPlanesAsTheyLie) {
  const auto alone = [](Inputs x) { return in_groups(x[0], 4); };
  EXPECT_THAT(optimized(alone, {random_floats({2, 16, 3, 5})}).steps,
              testing::Not(testing::Contains("Transpose")));
}

}  // namespace
}  // namespace infer::test
