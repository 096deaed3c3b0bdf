#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using Floats = std::vector<float>;

constexpr double kDraws = 100000;

/// The first output, under a fixed seed, so that no test fails by chance.
Floats seeded(const Model& model, const NamedTensors& inputs = {}, int seed = 1) {
  Context context(model);
  context.set_seed(seed);
  return elements<float>(context.run(inputs).at(0).cast(DType::F32));
}

Floats draw(const std::string& node, const Tensor& x = row({0})) {
  return seeded(
      model_from_text("g (float[] x) => (float[] y) <bool yes = {1}, float ratio = {0.2}> { y = " +
                      node + " }"),
      {{"x", x}});
}

Tensor filled(float value) { return row(Floats(kDraws, value)); }

double share_below(const Floats& values, double bound) {
  return double(std::ranges::count_if(values, [&](float value) { return value < bound; })) /
         double(values.size());
}

/// Four standard deviations of a share of the draws.
const double kSlack = 2 / std::sqrt(kDraws);

TEST(Random, UniformFillsItsRange) {
  for (const std::string dtype : {"1", "11"}) {
    const Floats values =
        draw("RandomUniform<shape = [100000], low = 2.0, high = 6.0, dtype = " + dtype + ">()");
    EXPECT_GE(std::ranges::min(values), 2);
    EXPECT_LE(std::ranges::max(values), 6);
    for (const int bound : {3, 4, 5}) {
      EXPECT_NEAR(share_below(values, bound), (bound - 2) / 4.0, kSlack);
    }
  }
}

TEST(Random, NormalHasTheNormalDistribution) {
  const Floats values = draw("RandomNormalLike<mean = 5.0, scale = 2.0>(x)", filled(0));
  for (const double z : {-2.0, -1.0, -0.3, 0.0, 0.5, 1.0, 2.5}) {
    EXPECT_NEAR(share_below(values, 5 + 2 * z), std::erfc(-z / std::sqrt(2)) / 2, kSlack);
  }
  double neighbours = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    neighbours += (values[i] - 5) * (values[i - 1] - 5) / 4;
  }
  EXPECT_NEAR(neighbours / kDraws, 0, 2 * kSlack);
}

TEST(Random, BernoulliAndMultinomialFollowTheirChances) {
  EXPECT_NEAR(share_below(draw("Bernoulli(x)", filled(0.3F)), 1), 0.7, kSlack);
  EXPECT_THAT(draw("Bernoulli(x)", filled(1)), Each(1));
  const auto classes = [](const Floats& logits) {
    return draw("Multinomial<sample_size = 100000>(x)",
                row(logits).reshaped({1, std::ssize(logits)}));
  };
  const Floats drawn = classes({100, -INFINITY, 100 + std::log(3.0F), -INFINITY});
  EXPECT_THAT(drawn, Each(testing::AnyOf(0, 2)));
  EXPECT_NEAR(share_below(drawn, 1), 0.25, kSlack);
  EXPECT_THAT(error_of([&] { classes({1, NAN}); }), HasSubstr("NaN"));
}

TEST(Random, DropoutScalesWhatItKeeps) {
  const Floats values = draw("Dropout(x, ratio, yes)", filled(4));
  EXPECT_THAT(values, Each(testing::AnyOf(0, testing::FloatEq(5))));
  EXPECT_NEAR(share_below(values, 1), 0.2, kSlack);
  EXPECT_THAT(draw("Dropout(x, ratio)", filled(4)), Each(4));
}

TEST(Random, IsFreshOnEachRunAndRepeatsUnderASeed) {
  constexpr auto kText = "g () => (float[] y) { y = RandomNormal<shape = [50000]>() }";
  const Model model = model_from_text(kText, {.threads = 1});
  Context context(model);
  const auto next = [&] { return elements<float>(context.run({}).at(0)); };
  EXPECT_NE(next(), elements<float>(Context(model).run({}).at(0)));
  context.set_seed(1);
  const Floats first = next();
  EXPECT_NE(next(), first);
  EXPECT_EQ(seeded(model), first);
  EXPECT_NE(seeded(model, {}, 2), first);
  EXPECT_EQ(seeded(model_from_text(kText, {.threads = 3})), first);
}

TEST(Random, RepeatsUnderASeedAttributeWhateverTheContextsSeed) {
  const Model model =
      model_from_text("g () => (float[] y) { y = RandomUniform<shape = [8], seed = 3.0>() }");
  Context context(model);
  EXPECT_EQ(elements<float>(context.run({}).at(0)), seeded(model));
  EXPECT_NE(elements<float>(context.run({}).at(0)), seeded(model));
}

TEST(Random, DiffersBetweenNodesTurnsAndLoops) {
  const Floats values = seeded(model_from_text(R"(
    g () => (float[] y) <int64 n = {4}> {
      a = RandomUniform<shape = [1]>()
      b = RandomUniform<shape = [1]>()
      c = Loop(n, "") <body = f (int64 i, bool go) => (bool go, float r) { r = RandomUniform<shape: ints = []>() }>
      d = Loop(n, "") <body = f (int64 i, bool go) => (bool go, float r) { r = RandomUniform<shape: ints = []>() }>
      y = Concat<axis = 0>(a, b, c, d)
    })"));
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), 10);
}

TEST(Random, DrawsTheSameWhenACallStartsOver) {
  // Each branch has a plan of its own, so some calls start on the wrong one.
  const Model branching = model_from_text(R"(
    g () => (float[] y) <float half = {0.5}> {
      r = RandomUniform<shape = [1]>()
      low = Less(r, half)
      y = If(low) <then_branch = t () => (float[] a) { a = Neg(r) }, else_branch = e () => (float[] r) {}>
    })");
  const Model plain = model_from_text("g () => (float[] r) { r = RandomUniform<shape = [1]>() }");
  for (int seed = 0; seed < 20; ++seed) {
    const float drawn = seeded(plain, {}, seed)[0];
    EXPECT_EQ(seeded(branching, {}, seed)[0], drawn < 0.5 ? -drawn : drawn);
  }
}

}  // namespace
}  // namespace infer::test
