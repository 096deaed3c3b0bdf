#include "core/measure.h"
#include "loaders/onnx/operator_table.h"
#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

Values constant(Importer& in) {
  if (const Value dense = in.tensor("value")) return {dense};
  if (const Value sparse = in.tensor("sparse_value")) return {sparse};
  if (const auto one = in.find<float>("value_float")) return {in.constant(Tensor::scalar(*one))};
  if (const auto one = in.find<int64_t>("value_int")) return {in.constant(Tensor::scalar(*one))};
  if (const auto one = in.find<std::string>("value_string")) {
    return {in.constant(Tensor::scalar(*one))};
  }
  if (const auto many = in.find<Floats>("value_floats")) return {in.vector(*many)};
  if (const auto many = in.find<Ints>("value_ints")) return {in.vector(*many)};
  if (const auto many = in.find<Strings>("value_strings")) return {in.vector(*many)};
  fail("it has no value");
}

Values constant_of_shape(Importer& in) {
  const Value given = in.tensor("value");
  const Value element = given ? reshape(given, {}) : in.constant(Tensor::scalar(0.0F));
  return {broadcast_to(element, measure(in.input(0)))};
}

Values range(Importer& in) {
  const Value start = reshape(in.input(0), {});
  const Value limit = reshape(in.input(1), {});
  const Value step = reshape(in.input(2), {});
  if (step.uniform() == 0) fail("the step is zero");
  const auto wide = [](Value x) { return cast(x, DType::F64); };
  const Dim count = is_integer(start.dtype())
                        ? ceil_div(measure(limit - start)[0], measure(step)[0])
                        : measure(cast(apply(Fn::Ceil, {(wide(limit) - wide(start)) / wide(step)}),
                                       DType::I64))[0];
  return {cast(iota(in.graph(), ask_max(count, 0)), start.dtype()) * step + start};
}

}  // namespace

Operators generator_operators() {
  return {
      {"Constant", 1, constant},
      {"ConstantOfShape", 9, constant_of_shape},
      {"Range", 11, range},
  };
}

}  // namespace infer::onnx
