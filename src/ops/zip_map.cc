#include "ops/zip_map.h"

namespace infer {

Facts ZipMap::infer(Inputs inputs) {
  if (!ask_equal(inputs[0].size(1), inputs[1].size(0))) {
    fail("there are ", inputs[1].shape(), " keys for the columns of ", inputs[0].shape());
  }
  return {{DType::Sequence, {inputs[0].size(0)}}};
}

void ZipMap::evaluate(const Evaluation& call) {
  const Tensor rows = call.inputs[0].clone();
  const Tensor keys = call.inputs[1].clone();
  // One allocation holds the items of all the maps.
  const Tensor items = Tensor::uninitialized(DType::Sequence, {2 * call.outputs[0].size()});
  Tensor* pair = items.mutable_items().data();
  int64_t offset = 0;
  for (Tensor& map : call.outputs[0].mutable_items()) {
    pair[0] = keys;
    pair[1] = rows.view(keys.shape(), {1}, offset);
    map = Tensor::share({items.shared_data(), pair}, DType::Map, {2});
    pair += 2;
    offset += keys.size();
  }
}

}  // namespace infer
