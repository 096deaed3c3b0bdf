#include "core/graph.h"

#include <gmock/gmock.h>

#include "core/graph_ops.h"
#include "core/order.h"
#include "core/patch.h"
#include "core/symbols.h"
#include "core/weight_store.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/views.h"
#include "support/expect.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class GraphTest : public testing::Test {
 protected:
  std::vector<std::string_view> operators() const {
    std::vector<std::string_view> names;
    for (const Node* node : evaluation_order(graph.roots())) names.push_back(node->op.name());
    return names;
  }

  Symbols symbols;
  WeightStore weights;
  Graph graph{symbols, weights};
  const Dim n = symbols.add("n", 6);
  const Value x = graph.add_input(0, {DType::F32, {n, 4}});
};

TEST_F(GraphTest, EvaluatesOnlyWhatTheOutputsNeed) {
  const Value shared = exp(x);
  log(shared);
  graph.add_output(sqrt(shared) + shared);
  EXPECT_THAT(operators(), ElementsAre("Input", "Exp", "Sqrt", "Add", "Output"));
}

TEST_F(GraphTest, DoesShapeArithmeticWithoutNodes) {
  const Value shape = graph.add_dims(x.shape(), {2});
  const Value rows = gather(shape, graph.add_dims({0}, {1}), 0);
  const Value sizes = concat({cast(cast(rows * 4, DType::I32), DType::I64) / 2, shape - 1}, 0);
  EXPECT_THAT(sizes.fact().elements.value(), ElementsAre(2 * n, n - 1, 3));
  EXPECT_TRUE(sizes.produced_by<DimValues>());
  EXPECT_TRUE(symbols.admit(Shape{1000}));
  EXPECT_FALSE(symbols.admit(Shape{int64_t{1} << 30}));  // The cast would wrap.
}

TEST_F(GraphTest, ViewsAConstantWithoutCopyingIt) {
  const Value matrix = weight(x, {50, 60});
  const Value view = broadcast_to(slice(move_axis(matrix, 0, 1), 0, 59, 30, -2), {7, 30, 50});
  EXPECT_EQ(view.constant().value().weight, matrix.constant()->weight);
}

TEST_F(GraphTest, ComparesOperatorsByEverySetting) {
  const Op reshape = Reshape{{n, 4}};
  EXPECT_EQ(reshape, Op(Reshape{{n + 0, 4}}));
  EXPECT_EQ(reshape.hash(), Op(Reshape{{n + 0, 4}}).hash());
  EXPECT_NE(reshape, Op(Reshape{{6, 4}}));
  EXPECT_NE(reshape, Op(Broadcast{{n, 4}}));
  EXPECT_NE(Op(Elementwise{Fn::Cast, DType::I8}), Op(Elementwise{Fn::Cast, DType::U8}));
}

TEST_F(GraphTest, ChangesOnlyWhenAPatchIsAppliedAndThenDropsWhatDied) {
  const Value old = log(exp(x));
  const Value user = old * old;
  graph.add_output(user);
  Patch patch("test", old.node());
  patch.shunt(old, -patch.tap(x));
  EXPECT_THAT(operators(), ElementsAre("Input", "Exp", "Log", "Mul", "Output"));
  EXPECT_THAT(patch.apply(), Contains(&user.node()));
  EXPECT_THAT(operators(), ElementsAre("Input", "Neg", "Mul", "Output"));
  EXPECT_TRUE(old.node().is_removed);
  EXPECT_EQ(x.use_count(), 1);
  EXPECT_EQ(user.operand(0).use_count(), 2);
}

TEST_F(GraphTest, LetsAPatchReadTheValueThatItReplaces) {
  const Value old = exp(x);
  graph.add_output(old);
  Patch patch("test", old.node());
  patch.shunt(old, sqrt(patch.tap(old)));
  patch.apply();
  EXPECT_THAT(operators(), ElementsAre("Input", "Exp", "Sqrt", "Output"));
}

TEST_F(GraphTest, RefusesAPatchThatChangesATypeOrAShape) {
  graph.add_output(x);
  for (const bool changes_type : {false, true}) {
    Patch patch("wrong", x.node());
    patch.shunt(x, changes_type ? cast(patch.tap(x), DType::I32) : move_axis(patch.tap(x), 0, 1));
    EXPECT_THAT(error_of([&] { patch.apply(); }),
                HasSubstr("wrong at \"\" turns float32 6x4 into"));
    EXPECT_THAT(operators(), ElementsAre("Input", "Output"));
  }
}

std::vector<int> order_of(const std::vector<std::vector<int>>& needs,
                          const std::vector<int>& roots) {
  const auto append = [&](int item, std::vector<int>& needed) {
    needed.insert(needed.end(), needs[item].begin(), needs[item].end());
  };
  return dependency_order(roots, append, [](int item) { return cat(item); });
}

TEST(DependencyOrder, FinishesEachRootBeforeStartingTheNext) {
  EXPECT_THAT(order_of({{}, {0}, {}, {2, 0, 2}, {4}}, {3, 1, 3}), ElementsAre(2, 0, 3, 1));
}

TEST(DependencyOrder, NamesExactlyTheItemsOfACycle) {
  EXPECT_EQ(error_of([] { order_of({{1}, {4, 2}, {3}, {1}, {}}, {0}); }),
            "the graph has a cycle: 1 needs 2 needs 3 needs 1");
  EXPECT_EQ(error_of([] { order_of({{0}}, {0}); }), "the graph has a cycle: 0 needs 0");
}

TEST(DependencyOrder, IsNotLimitedByTheCallStack) {
  std::vector<std::vector<int>> chain(300'000);
  for (int item = 1; item < std::ssize(chain); ++item) chain[item] = {item - 1};
  const std::vector<int> order = order_of(chain, {299'999});
  EXPECT_EQ(order.size(), chain.size());
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

}  // namespace
}  // namespace infer::test
