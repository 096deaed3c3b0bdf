#include "core/axis_change.h"

#include <gmock/gmock.h>

namespace infer {
namespace {

using testing::ElementsAre;

TEST(AxisChange, AddsRemovesMergesAndSplits) {
  const AxisChange change = AxisChange::reshape({1, 2, 3, 7, 20}, {6, 7, 1, 4, 5}).value();
  EXPECT_FALSE(change.reorders());
  EXPECT_EQ(change.position_of(3), 1);
  EXPECT_EQ(change.position_of(1), std::nullopt);
  EXPECT_EQ(change.position_of(4), std::nullopt);
  EXPECT_THAT(change.positions_of({2, 4}), ElementsAre(0, 3, 4));
  EXPECT_EQ(change.inverse().inverse(), change);
  EXPECT_TRUE(change.then(change.inverse()).value().does_nothing());
  EXPECT_EQ(AxisChange::reshape({6, 4}, {4, 6}), std::nullopt);
}

TEST(AxisChange, FitsOperandsThatBroadcastAlongWholeGroups) {
  const AxisChange change = AxisChange::reshape({2, 3, 7, 20}, {6, 7, 4, 5}).value();
  EXPECT_EQ(change.fitted({1, 1, 9, 20}).value().to(), (Dims{1, 9, 4, 5}));
  EXPECT_EQ(change.fitted({2, 3, 1, 1}).value().to(), (Dims{6, 1, 1, 1}));
  EXPECT_EQ(change.fitted({2, 1, 7, 20}), std::nullopt);
  EXPECT_EQ(change.fitted({2, 3, 7, 10}), std::nullopt);
}

TEST(AxisChange, ComposesIntoOneTranspose) {
  const AxisChange to_planes({2, 4, 5, 6}, Permutation({0, 3, 1, 2}));
  const AxisChange flat = to_planes.then(*AxisChange::reshape({2, 6, 4, 5}, {2, 6, 20})).value();
  EXPECT_TRUE(flat.reorders());
  EXPECT_EQ(flat.undoing_order().to(), (Dims{2, 20, 6}));
  EXPECT_FALSE(flat.then(AxisChange({2, 6, 20}, Permutation({0, 2, 1}))).value().reorders());
  EXPECT_EQ(flat.then(*AxisChange::reshape({2, 6, 20}, {2, 6, 10, 2})), std::nullopt);
}

}  // namespace
}  // namespace infer
