#include "loaders/onnx/operator_table.h"
#include "ops/views.h"

// Operators that trade square blocks of pixels for channels.
namespace infer::onnx {
namespace {

Dim block_size(const Importer& in) {
  const auto size = in.get<int64_t>("blocksize");
  if (size < 1) fail("the block size must be positive, not ", size);
  if (in.input(0).rank() != 4) fail("the input must have 4 axes, not shape ", in.input(0).shape());
  return size;
}

Values depth_to_space(Importer& in) {
  const Dim side = block_size(in);
  const Value x = in.input(0);
  const Dim channels = floor_div(x.size(1), side * side);
  const bool is_depth_first = in.choice<bool>("mode", {{"DCR", true}, {"CRD", false}});
  const Value blocks =
      is_depth_first
          ? move_axis(reshape(x, {x.size(0), side, side, channels, x.size(2), x.size(3)}), 3, 1)
          : reshape(x, {x.size(0), channels, side, side, x.size(2), x.size(3)});
  return {reshape(transpose(blocks, Permutation({0, 1, 4, 2, 5, 3})),
                  {x.size(0), channels, x.size(2) * side, x.size(3) * side})};
}

Values space_to_depth(Importer& in) {
  const Dim side = block_size(in);
  const Value x = in.input(0);
  const Dim height = floor_div(x.size(2), side);
  const Dim width = floor_div(x.size(3), side);
  const Value blocks = reshape(x, {x.size(0), x.size(1), height, side, width, side});
  return {reshape(transpose(blocks, Permutation({0, 3, 5, 1, 2, 4})),
                  {x.size(0), x.size(1) * side * side, height, width})};
}

}  // namespace

Operators block_operators() {
  return {
      {"DepthToSpace", 1, depth_to_space},
      {"SpaceToDepth", 1, space_to_depth},
  };
}

}  // namespace infer::onnx
