#include "optim/min_cut.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace infer {
namespace {

TEST(MinCut, FindsWhatExhaustiveSearchDoes) {
  constexpr int kItems = 8;
  struct Group {
    std::vector<int> members;
    bool is_anchored;
    int64_t cost;
  };
  std::mt19937 random(1);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  for (int trial = 0; trial < 500; ++trial) {
    MinCut cut;
    std::vector<std::array<int64_t, 2>> costs(kItems);
    for (auto& cost : costs) {
      cost = {below(30), below(20)};
      cut.add_item(cost[0], cost[1]);
    }
    std::vector<Group> groups(10);
    for (Group& group : groups) {
      group = {{below(kItems), below(kItems), below(kItems)}, below(4) == 0, below(15)};
      cut.add_group(group.members, group.is_anchored, group.cost);
    }
    const auto total = [&](unsigned taken) {
      int64_t sum = 0;
      for (int item = 0; item < kItems; ++item) sum += costs[item][taken >> item & 1];
      for (const auto& [members, is_anchored, cost] : groups) {
        const auto count = std::ranges::count_if(members, [&](int m) { return taken >> m & 1; });
        if (count > 0 && (is_anchored || count < std::ssize(members))) sum += cost;
      }
      return sum;
    };
    int64_t least = total(0);
    for (unsigned taken = 1; taken < 1 << kItems; ++taken) least = std::min(least, total(taken));

    EXPECT_EQ(cut.solve(), total(0) - least);
    unsigned chosen = 0;
    for (int item = 0; item < kItems; ++item) chosen |= unsigned{cut.is_taken(item)} << item;
    EXPECT_EQ(total(chosen), least);
  }
}

}  // namespace
}  // namespace infer
