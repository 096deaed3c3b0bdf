// Winograd's inner product, on any processor, against sums in float64.

#include <gmock/gmock.h>

#include <cmath>

#include "backends/cpu/processor.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "runtime/engine.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using Scale = std::function<float(int64_t row, int64_t column)>;

class Pairing : public testing::Test {
 protected:
  Pairing() { cpu::processor().has_spare_adders = true; }
  ~Pairing() override { cpu::processor() = own_; }

 private:
  cpu::Processor own_ = cpu::processor();
};

Tensor scaled(const Tensor& matrix, const Scale& scale) {
  Tensor result = matrix.clone();
  const int64_t columns = matrix.shape()[1];
  for (int64_t at = 0; at < matrix.size(); ++at) {
    result.mutable_values<float>()[at] *= scale(at / columns, at % columns);
  }
  return result;
}

/// From 1e-3 to 1e3.
float wild(int64_t index) { return std::pow(10.0F, static_cast<float>(index * 5 % 7 - 3)); }

Wiring times(const Tensor& right) {
  return [right](Inputs x) { return matmul(x[0], constant(x[0], right)); };
}

bool is_paired(const Wiring& wiring, const Tensor& input) {
  Runner runner(wiring, {input});
  runner.run({input});
  return runner.first_stage().steps().at(0).launch->method == "paired gemm";
}

/// The root mean square of each error over the sum of its terms' magnitudes.
double relative_error(const Tensor& left, const Tensor& right) {
  const Tensor actual = Runner(times(right), {left}).run({left})[0];
  const auto squared_errors = [&](Inputs x) {
    const Value a = cast(x[0], DType::F64);
    const Value b = cast(constant(a, right), DType::F64);
    const Value error =
        (cast(x[1], DType::F64) - matmul(a, b)) / matmul(apply(Fn::Abs, {a}), apply(Fn::Abs, {b}));
    return error * error;
  };
  const Tensor squares = reference(squared_errors, {left, actual})[0];
  double sum = 0;
  for (const double square : squares.values<double>()) sum += square;
  return std::sqrt(sum / static_cast<double>(squares.size()));
}

TEST_F(Pairing, LeavesDenormalWeightsAlone) {
  const Tensor left = random_floats({32, 384});
  const Tensor right = random_floats({384, 384}, 2);
  EXPECT_TRUE(is_paired(times(right), left));
  EXPECT_FALSE(is_paired(times(scaled(right, [](int64_t, int64_t) { return 1e-40F; })), left));
}

TEST_F(Pairing, CoversEveryEdgeOfATileAndAGroup) {
  for (const auto& [rows, depth, columns] : std::vector<std::array<int64_t, 3>>{{1, 200, 128},
                                                                                {14, 191, 129},
                                                                                {9, 192, 150},
                                                                                {13, 193, 170},
                                                                                {17, 2500, 128},
                                                                                {211, 97, 200}}) {
    const auto layer = [&](Inputs x) {
      return matmul(x[0], weight(x[0], {depth, columns})) * 0.5 + 1;
    };
    expect_kernels_match_reference(layer, {random_floats({rows, depth})}, {.absolute = 1e-4});
    EXPECT_EQ(is_paired(layer, random_floats({rows, depth})), rows > 1) << depth;
  }
}

TEST_F(Pairing, ServesStridedWindowsAndSixteenBitWeights) {
  for (const DType precision : {DType::F32, DType::F16, DType::BF16}) {
    const auto layer = [&](Inputs x) {
      const Value filters = constant(x[0], random_floats({130, 21, 3, 3}).cast(precision));
      const Conv conv{{{{3, 2, 1, 1, 1}, {3, 2, 2, 1, 1}}}};
      return move_axis(wire(conv, {move_axis(x[0], -1, 1), cast(filters, DType::F32)}), 1, -1);
    };
    expect_kernels_match_reference(layer, {random_floats({2, 15, 14, 21})}, {.absolute = 5e-5});
    EXPECT_TRUE(is_paired(layer, random_floats({2, 15, 14, 21})));
  }
}

TEST_F(Pairing, RoundsAtMostTwiceAsMuchAsAPlainSumHoweverTheDataIsScaled) {
  const Tensor left = random_floats({40, 768});
  const Tensor right = random_floats({768, 128}, 2);
  const auto by_row = [](int64_t row, int64_t) { return wild(row); };
  const auto by_column = [](int64_t, int64_t column) { return wild(column); };
  const auto over_row = [](int64_t row, int64_t) { return 1 / wild(row); };
  const std::vector<std::pair<Tensor, Tensor>> cases{
      {left, right},
      {scaled(left, by_row), right},
      {scaled(left, by_column), right},
      {left, scaled(right, by_row)},
      {left, scaled(right, by_column)},
      {scaled(left, by_column), scaled(right, over_row)},
      {scaled(left, [](int64_t, int64_t column) { return column < 2 ? 300 : 1; }), right},
      {scaled(left, [](int64_t, int64_t column) { return column % 99 == 0 ? 300 : 1; }), right},
      {left, scaled(right, [](int64_t row, int64_t column) { return row == column ? 30 : 1; })},
      {random_floats({40, 768}, 1, 0, 1), right},
      {random_floats({40, 768}, 1, 0, 1), random_floats({768, 128}, 2, 0, 1)},
      {scaled(left, [](int64_t, int64_t) { return 1e-25F; }), right}};
  for (const auto& entry : cases) {
    const auto& [a, b] = entry;
    cpu::processor().has_spare_adders = true;
    EXPECT_TRUE(is_paired(times(b), a));
    const double paired = relative_error(a, b);
    cpu::processor().has_spare_adders = false;
    EXPECT_LT(paired, 2 * relative_error(a, b)) << "case " << &entry - cases.data();
  }
}

TEST_F(Pairing, LeavesSparseRowsAndColumnsExact) {
  const Tensor dense = random_floats({200, 200});
  const Tensor diagonal = scaled(dense, [](int64_t row, int64_t column) { return row == column; });
  expect_kernels_match_reference(times(dense), {diagonal}, kExact);
  expect_kernels_match_reference(times(diagonal), {dense}, kExact);
  expect_kernels_match_reference(times(dense), {Tensor::zeros(DType::F32, {9, 200})}, kExact);

  // One column picks out a term that is far smaller than the others, and another is empty.
  const Tensor mixed = scaled(dense, [](int64_t row, int64_t column) {
    return column != 199 && (column != 3 || row == 5);
  });
  const auto two_columns = [&](Inputs x) {
    const Value product = times(mixed)(x)[0];
    return Values{slice(product, 1, 3, 2, 196), product * 0};
  };
  expect_kernels_match_reference(
      two_columns, {scaled(dense, [](int64_t, int64_t column) { return wild(column + 2); })},
      kExact);
}

TEST_F(Pairing, FinishesEachRowOnceWhicheverRowsAreSparse) {
  for (const int64_t period : {1, 2, 7, 150}) {
    const Tensor left = scaled(random_floats({150, 300}), [&](int64_t row, int64_t term) {
      return row % period == period - 1 && term != row ? 0.0F : 1.0F;
    });
    const auto layer = [](Inputs x) {
      return apply(Fn::Tanh, {matmul(x[0], weight(x[0], {300, 131})) * 0.125 + x[1]});
    };
    expect_kernels_match_reference(layer, {left, random_floats({150, 131}, 2)});
  }
}

TEST_F(Pairing, KeepsTheDigitsOfColumnsThatIgnoreLargeTerms) {
  for (const int64_t terms : {9, 16, 24, 100}) {
    for (const float weight : {0.0F, 1e-4F}) {
      const Tensor left = scaled(random_floats({40, 256}), [&](int64_t, int64_t column) {
        return column < terms ? 1e6F : 1;
      });
      const Tensor right = scaled(random_floats({256, 256}, 2), [&](int64_t row, int64_t column) {
        return row < terms && column % 2 == 0 ? weight : 1;
      });
      EXPECT_LT(relative_error(left, right), 2e-7) << terms << " terms";
    }
  }
  const Tensor one_loud_column =
      scaled(random_floats({256, 256}, 2),
             [](int64_t row, int64_t column) { return row < 100 && column == 20 ? 1e7F : 1; });
  EXPECT_LT(relative_error(random_floats({40, 256}), one_loud_column), 2e-7);
}

TEST_F(Pairing, OverflowsOnlyWhereAPlainSumDoes) {
  const Tensor right = scaled(random_floats({256, 256}, 2),
                              [](int64_t, int64_t column) { return column == 0 ? 0.2F : 1e-6F; });
  for (const int64_t rows : {2, 40}) {
    const Tensor left = random_floats({rows, 256}, 1, 0, 1e37F);
    expect_kernels_match_reference(times(right), {left}, {.relative = 1e-4, .absolute = 1e27});
  }
}

TEST_F(Pairing, KeepsInfinitiesAndNaNsInTheirPlaces) {
  const Tensor left = with_element(with_element(random_floats({20, 200}), 203, INFINITY), -1, NAN);
  const Tensor right = random_floats({200, 130}, 2);
  expect_kernels_match_reference(times(right), {left}, {.absolute = 5e-5});
  expect_kernels_match_reference(times(with_element(right, 7, -INFINITY)),
                                 {random_floats({20, 200})}, {.absolute = 5e-5});
}

TEST_F(Pairing, GivesBackTheExactWeightsToALaterPlan) {
  const Tensor right = scaled(random_floats({200, 130}), [](int64_t row, int64_t column) {
    return column == 4 ? 0 : wild(row) * wild(column);
  });
  const auto product_or_weights = [&](Inputs x) {
    const Value weights = constant(x[0], right);
    return ask_equal(x[0].size(0), 1) ? weights * slice(x[0], 1, 0, 1) : matmul(x[0], weights);
  };
  Runner runner(product_or_weights, {random_floats({9, 200})});
  runner.run({random_floats({9, 200})});
  EXPECT_EQ(runner.first_stage().steps().at(0).launch->method, "paired gemm");
  EXPECT_TRUE(is_close(runner.run({random_floats({1, 200}, 1, 1, 1)})[0], right, kExact));
}

}  // namespace
}  // namespace infer::test
