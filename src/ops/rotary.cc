#include "ops/rotary.h"

#include "ops/elementwise.h"
#include "ops/views.h"

namespace infer {

Value rotate_pairs(Value x, Value cosines, Value sines, bool is_interleaved) {
  // With an axis for the two of a pair, reversing that axis puts each element beside its partner.
  const int side = is_interleaved ? x.rank() : x.rank() - 1;
  const auto paired = [&](Value y) {
    Dims shape = y.shape();
    const bool has_both = ask_equal(shape.back(), x.size(-1));
    if (has_both) shape.back() = floor_div(shape.back(), 2);
    shape.insert(shape.begin() + side, has_both ? 2 : 1);
    return reshape(y, shape);
  };
  const Value own = paired(x);
  const Value signs = x.graph().add_constant(Tensor::copy({-1.0, 1.0}, {2}).cast(x.dtype()));
  const Value signed_sines = paired(sines) * along_axis(signs, side, own.rank());
  const Value turned = own * paired(cosines) + reverse(own, side) * signed_sines;
  Dims shape(turned.shape().begin(), turned.shape().end() - 1);
  shape.back() = x.size(-1);
  return reshape(turned, shape);
}

}  // namespace infer
