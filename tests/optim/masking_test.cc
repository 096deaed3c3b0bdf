#include <gmock/gmock.h>

#include "ops/concat.h"
#include "ops/cumulate.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/non_zero.h"
#include "ops/scatter.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "optim/optimized.h"

namespace infer::test {
namespace {

using testing::AnyOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

/// The inputs are rows, an index for each, and a mask of them.
Wiring looked_up_in_picked_rows(int softmax_axis) {
  return [=](Inputs x) {
    const Value rows = flat_index(move_axis(non_zero(x[2]), 0, 1), x[2].shape());
    const Value edges =
        cumulate(Reduction::Sum, wire(Softmax{softmax_axis}, {gather(x[0], rows, 0)}), 1);
    const Value found = gather_elements(edges, gather(x[1], rows, 0), 1);
    return scatter_slices(slice(x[0], 1, 0, 1), rows, found, 0);
  };
}

Tensors rows_and(std::initializer_list<int> indices, std::initializer_list<int> mask) {
  return {random_floats({5, 3}), Tensor::copy(indices, {5, 1}), Tensor::copy(mask, {5})};
}

TEST(Masking, DoesRowWiseWorkOnAllRowsWithoutCheckingTheOthers) {
  const Wiring wiring = looked_up_in_picked_rows(1);
  const Tensors inputs = rows_and({0, 99, 1, -1, 1}, {1, 0, 1, 1, 1});
  EXPECT_THAT(optimized(wiring, inputs).steps,
              Not(Contains(AnyOf("NonZero", "Gather", "Scatter"))));

  Runner runner(wiring, inputs);
  runner.run(inputs);
  EXPECT_THAT([&] { runner.run(rows_and({0, 99, 1, -1, 1}, {0, 1, 1, 1, 1})); },
              testing::ThrowsMessage<Error>(HasSubstr("the index 99 is out of range")));
}

TEST(Masking, LeavesWorkAcrossRowsOrOnFewOfThem) {
  EXPECT_THAT(
      optimized(looked_up_in_picked_rows(0), rows_and({0, 0, 1, 2, 1}, {1, 0, 1, 1, 1})).declined,
      Contains(HasSubstr("not row by row")));
  EXPECT_THAT(
      optimized(looked_up_in_picked_rows(1), rows_and({0, 0, 1, 2, 1}, {1, 0, 0, 1, 0})).declined,
      Contains(HasSubstr("picks few rows")));
}

TEST(Masking, AssignsAColumnByJoiningSlices) {
  const auto assigned = [](int column) -> Wiring {
    return [=](Inputs x) {
      const Value rows = reshape(iota(x[0].graph(), x[0].size(0)), x[1].shape());
      const Value coordinates =
          concat({rows, broadcast_to(scalar_like(rows, column), rows.shape())}, 1);
      return scatter_slices(flatten(x[0], 2), flat_index(coordinates, x[0].shape()), x[1], 0);
    };
  };
  const Tensors inputs{random_floats({70, 4}), random_floats({70, 1}, 2)};
  for (const int column : {0, 2, -1, -4}) {
    EXPECT_THAT(optimized(assigned(column), inputs).steps, Not(Contains("Scatter")));
  }
  for (const int column : {4, -5}) {
    EXPECT_THROW(Runner(assigned(column), inputs).run(inputs), Error);
  }
}

}  // namespace
}  // namespace infer::test
