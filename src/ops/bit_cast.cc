#include "ops/bit_cast.h"

#include <cstring>

#include "ops/elementwise.h"

namespace infer {
namespace {

size_t bits_of(DType dtype) {
  if (!is_plain(dtype)) fail("a ", dtype, " has no fixed number of bits");
  if (dtype == DType::I2 || dtype == DType::U2) return 2;
  if (dtype == DType::I4 || dtype == DType::U4 || dtype == DType::F4E2M1) return 4;
  return 8 * size_of(dtype);
}

/// A type whose bytes hold just the bits of `dtype`, and may hold any of them.
DType raw_form(DType dtype) {
  switch (dtype) {
    case DType::Bool: return DType::U8;
    case DType::I2: return DType::U2;
    case DType::I4: return DType::U4;
    default: return dtype;
  }
}

}  // namespace

void BitCast::evaluate(const Evaluation& call) {
  std::memcpy(call.outputs[0].mutable_data(), call.inputs[0].data(), call.inputs[0].byte_size());
}

Value bit_cast(Value x, DType to) {
  if (bits_of(x.dtype()) != bits_of(to)) fail(x.dtype(), " and ", to, " differ in width");
  return cast(wire(BitCast{raw_form(to)}, {cast(x, raw_form(x.dtype()))}), to);
}

}  // namespace infer
