#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/tensor_proto.h"
#include "ops/bit_cast.h"
#include "ops/elementwise.h"

namespace infer::onnx {
namespace {

template <Fn kFn>
Values bitwise(Importer& in) {
  return {apply(kFn, {in.input(0), in.input(1)})};
}

Values bitwise_not(Importer& in) {
  const Value ones = in.constant(Tensor::scalar<int64_t>(-1).cast(in.input(0).dtype()));
  return {apply(Fn::Xor, {in.input(0), ones})};
}

Values bit_shift(Importer& in) {
  in.get<std::string>("direction");  // It has no default.
  const Fn fn = in.choice<Fn>("direction", {{"LEFT", Fn::ShiftLeft}, {"RIGHT", Fn::ShiftRight}});
  return {apply(fn, {in.input(0), in.input(1)})};
}

Values bit_cast_(Importer& in) {
  return {bit_cast(in.input(0), dtype_from_code(in.get<int64_t>("to")))};
}

}  // namespace

Operators bit_operators() {
  return {
      {"BitCast", 26, bit_cast_},           {"BitShift", 11, bit_shift},
      {"BitwiseAnd", 18, bitwise<Fn::And>}, {"BitwiseNot", 18, bitwise_not},
      {"BitwiseOr", 18, bitwise<Fn::Or>},   {"BitwiseXor", 18, bitwise<Fn::Xor>},
  };
}

}  // namespace infer::onnx
