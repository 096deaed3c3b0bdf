#include "ops/recurrent.h"

#include <gmock/gmock.h>

#include "ops/elementwise.h"
#include "ops/linear_attention.h"
#include "support/expect.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using Cell = Recurrent::Cell;
constexpr int64_t kSize = 21;

Wiring cell_on_inputs(const Recurrent& op, bool peeps = false) {
  return [=](Inputs x) {
    const int gates = op.cell == Cell::Gru ? 2 : op.gate_count();
    Values inputs{x[0], x[1], x[2], weight(x[0], {kSize, gates * kSize}) / 4};
    if (op.cell == Cell::Lstm) inputs.push_back(x[2] * 2);
    if (peeps) inputs.push_back(weight(x[0], {3 * kSize}, 7));
    if (op.cell == Cell::Gru) {
      inputs.insert(inputs.end(), {weight(x[0], {kSize, kSize}, 5) / 4, weight(x[0], {kSize}, 6)});
    }
    return x[0].graph().wire(op, inputs);
  };
}

Tensors sequences(const Recurrent& op, const Shape& lengths) {
  const int64_t batch = std::ssize(lengths);
  return {random_floats({6, batch, op.gate_count() * kSize}), Tensor::copy(lengths, {batch}),
          random_floats({batch, kSize}, 2)};
}

TEST(RecurrentKernel, MatchesTheReference) {
  for (const Recurrent& op : {Recurrent{Cell::Plain},
                              {Cell::Lstm},
                              {.cell = Cell::Lstm, .is_reversed = true},
                              {Cell::Gru},
                              {.cell = Cell::Gru, .is_reversed = true, .resets_product = true}}) {
    for (const Shape& lengths : {Shape{6}, {3, 6, 0, 5}}) {
      EXPECT_THAT(expect_kernels_match_reference(cell_on_inputs(op), sequences(op, lengths)),
                  testing::Contains("gemm steps"));
    }
  }
}

TEST(RecurrentKernel, HasEveryFunction) {
  for (int kind = 0; kind <= static_cast<int>(GateFunction::Kind::Softplus); ++kind) {
    const GateFunction function{static_cast<GateFunction::Kind>(kind), 0.3, 0.4};
    for (const Recurrent& op :
         {Recurrent{Cell::Plain, {function}},
          {.cell = Cell::Gru, .functions = {function, function}, .clip = 0.7}}) {
      expect_kernels_match_reference(cell_on_inputs(op), sequences(op, {6, 4}));
    }
  }
}

TEST(RecurrentKernel, PeepsClipsAndCouples) {
  for (const Recurrent& op :
       {Recurrent{Cell::Lstm}, {.cell = Cell::Lstm, .clip = 0.4, .couples_gates = true}}) {
    expect_kernels_match_reference(cell_on_inputs(op, true), sequences(op, {6, 4}));
  }
}

TEST(RecurrentKernel, SharesALargeBatchAmongThreads) {
  Shape lengths(211, 6);
  lengths[3] = lengths[200] = 2;
  for (const Recurrent& op : {Recurrent{Cell::Lstm}, {Cell::Gru}}) {
    expect_kernels_match_reference(cell_on_inputs(op), sequences(op, lengths));
  }
}

TEST(RecurrentKernel, RefusesALengthBeyondTheSequence) {
  const Recurrent op{Cell::Lstm};
  for (const int64_t length : {-1, 7}) {
    const Tensors inputs = sequences(op, {2, length});
    EXPECT_THAT(error_of([&] { Runner(cell_on_inputs(op), inputs).run(inputs); }),
                testing::HasSubstr(cat("cannot have length ", length)));
  }
}

TEST(LinearAttentionKernel, MatchesTheReference) {
  const auto attend = [](Inputs x) { return x[0].graph().wire(LinearAttention{}, x); };
  Tensors inputs{random_floats({2, 5, 4, 3}, 1), random_floats({2, 5, 2, 3}, 2),
                 random_floats({2, 5, 2, 19}, 3), random_floats({2, 2, 3, 19}, 4),
                 random_floats({2, 5, 2, 3}, 5, 0, 1)};
  expect_kernels_match_reference(attend, inputs);
  inputs.push_back(random_floats({2, 5, 2, 1}, 6, 0, 1));
  expect_kernels_match_reference(attend, inputs);
}

}  // namespace
}  // namespace infer::test
