#include "core/dim.h"

#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "core/checked.h"
#include "core/symbols.h"
#include "support/expect.h"

namespace infer::test {
namespace {

using testing::HasSubstr;

class DimTest : public testing::Test {
 protected:
  bool admits(const Shape& values) const { return symbols.admit(values); }

  Symbols symbols;
  const Dim a = symbols.add("a", 12);
  const Dim b = symbols.add("b", 12);
};

TEST_F(DimTest, ProvesWhatShapeArithmeticNeedsWithoutAGuard) {
  EXPECT_EQ((a + b) * (a - b), a * a - b * b);
  EXPECT_EQ(floor_div(a * b * 384, b * 32), a * 12);
  EXPECT_EQ(floor_div(6 * a + 7, 3), 2 * a + 2);
  EXPECT_EQ(floor_div(floor_div(a, 2), 4), floor_div(a, 8));
  EXPECT_EQ(ceil_div(ceil_div(a, 2), 2), floor_div(a - 1, 4) + 1);
  EXPECT_EQ(ask_min(a, INT64_MAX), a);
  EXPECT_NE(a, b);
  EXPECT_TRUE(admits({2, 1000}));
  EXPECT_EQ(to_string(2 * a * b - floor_div(a, 3) + 1), "-floor((a)/(3)) + 2*b*a + 1");
}

TEST_F(DimTest, ReplacesTheLaterSymbolOfAnEquality) {
  const Dim earlier = floor_div(b + a, 2) * b;
  EXPECT_TRUE(ask_equal(a, b));
  EXPECT_EQ(earlier, a * a);
  EXPECT_TRUE(admits({5, 5}));
  EXPECT_FALSE(admits({5, 6}));
  EXPECT_EQ(ask_value(b), 12);
  EXPECT_EQ(earlier.constant(), 144);
}

TEST_F(DimTest, AlwaysGuardsZeroAndOne) {
  EXPECT_FALSE(admits({1, 5}));
  EXPECT_FALSE(admits({5, 0}));
  EXPECT_EQ(symbols.add("c", 1).constant(), 1);
  EXPECT_FALSE(admits({5, 5, 2}));
  EXPECT_EQ(ask_size(a - 12).constant(), 0);
  EXPECT_THAT(error_of([&] { ask_size(b - 13); }), HasSubstr("negative size -1"));
}

TEST_F(DimTest, ChecksOnlyTheGuardsWhoseSymbolsAreKnown) {
  EXPECT_TRUE(ask_less(b, a + 1));
  EXPECT_TRUE(admits({3}));
  EXPECT_FALSE(admits({3, 4}));
  EXPECT_TRUE(symbols.admit(Shape{3, 4}, 2));
}

TEST_F(DimTest, RefusesOverflowAndDivisionByZero) {
  EXPECT_THAT(error_of([&] { a* INT64_MAX; }), HasSubstr("overflows"));
  EXPECT_THAT(error_of([&] { floor_div(a, b - 12); }), HasSubstr("divided by zero"));
  ask_less(0, a * a * a);
  EXPECT_FALSE(admits({int64_t{1} << 40, 12}));
}

/// A dim, and the same arithmetic on plain integers.
struct Twin {
  Dim dim;
  std::function<int64_t(const Shape&)> plain;
};

/// A random operation on two twins. Questions leave guards behind.
Twin combine(const Twin& x, const Twin& y, unsigned choice) {
  const auto twin = [&](Dim dim, int64_t (*operation)(int64_t, int64_t)) {
    return Twin{dim, [=](const Shape& at) { return operation(x.plain(at), y.plain(at)); }};
  };
  using I = int64_t;
  const bool can_divide = y.dim.hint() != 0;
  switch (choice % 12) {
    case 0: return twin(x.dim - y.dim, [](I p, I q) { return p - q; });
    case 1:
    case 2: return twin(x.dim * y.dim, [](I p, I q) { return checked_mul(p, q); });
    case 3:
    case 4:
    case 5:
      return can_divide ? twin(floor_div(x.dim, y.dim), [](I p, I q) { return floor_div(p, q); })
                        : x;
    case 6:
      return can_divide ? twin(ceil_div(x.dim, y.dim), [](I p, I q) { return -floor_div(-p, q); })
                        : x;
    case 7: return twin(ask_min(x.dim, y.dim), [](I p, I q) { return std::min(p, q); });
    case 8:
    case 9: return twin(ask_equal(x.dim, y.dim), [](I p, I q) { return I{p == q}; });
    default: return twin(x.dim + y.dim, [](I p, I q) { return p + q; });
  }
}

TEST(DimProperties, AgreeWithPlainIntegersWhereverTheGuardsHold) {
  int admitted = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    std::mt19937 random(seed);
    Symbols symbols;
    Shape hinted;
    std::vector<Twin> twins;
    for (int i = 0; i < 3; ++i) {
      const int64_t number = static_cast<int64_t>(random() % 9) - 2;
      twins.push_back({number, [=](const Shape&) { return number; }});
      twins.push_back({symbols.add(cat(i), hinted.emplace_back(2 + random() % 4)),
                       [=](const Shape& at) { return at[i]; }});
    }
    for (int step = 0; step < 9; ++step) {
      const Twin& x = twins[twins.size() - 1 - random() % 4];
      const Twin& y = twins[random() % twins.size()];
      if (std::abs(x.dim.hint()) < 1000) twins.push_back(combine(x, y, random()));
    }
    ASSERT_TRUE(symbols.admit(hinted)) << "seed " << seed;
    Shape at(3);
    for (int point = 0; point < 7 * 7 * 7; ++point) {
      at = {point % 7, point / 7 % 7, point / 49};
      if (!symbols.admit(at)) continue;
      ++admitted;
      for (const Twin& twin : twins) {
        ASSERT_EQ(Sizes(at)(twin.dim), twin.plain(at))
            << to_string(twin.dim) << " at " << to_string(at) << ", seed " << seed;
      }
    }
  }
  EXPECT_GT(admitted, 30'000);
}

}  // namespace
}  // namespace infer::test
