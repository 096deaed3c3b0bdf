#include "ops/block_matmul.h"

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/quantize.h"
#include "ops/views.h"

namespace infer {

Facts BlockMatMul::infer(Inputs inputs) const {
  const Value left = inputs[0];
  const Value levels = inputs[1];
  require_float(left);
  require_rank_at_least(left, 1);
  if (levels.dtype() != DType::U8 || levels.rank() != 3 || levels.size(2) == 0 ||
      !ask_equal(levels.size(1) * levels.size(2) * (8 / bits), left.size(-1))) {
    fail("blocks of ", levels.fact(), " do not fit an input of shape ", left.shape());
  }
  for (const Value& per_block : inputs.subspan(2)) {
    require_same_dtype(Values{left, per_block});
    if (!ask_equal(per_block.shape(), {levels.size(0), levels.size(1)})) {
      fail("blocks of shape ", levels.shape(), " cannot have scales of ", per_block.shape());
    }
  }
  Dims shape = left.shape();
  shape.back() = levels.size(0);
  return {{left.dtype(), shape}};
}

std::optional<AxisLinks> BlockMatMul::along(Inputs inputs, int axis) {
  const bool is_columns = axis == inputs[0].rank() - 1;
  AxisLinks links(inputs.size(), is_columns ? std::optional(0) : std::nullopt);
  links[0] = is_columns ? std::nullopt : std::optional(axis);
  return links;
}

Values BlockMatMul::decompose(Inputs inputs) const {
  const Value left = inputs[0];
  const auto per_block = [](Value x) { return reshape(x, {x.size(0), x.size(1), 1}); };
  const Value zeros = inputs.size() > 3 ? per_block(inputs[3]) : scalar_like(left, middle_level());
  const Value blocks =
      (cast(unpack_bits(inputs[1], bits), left.dtype()) - zeros) * per_block(inputs[2]);
  return {matmul(left, transpose_matrices(flatten(blocks, 1)))};
}

}  // namespace infer
