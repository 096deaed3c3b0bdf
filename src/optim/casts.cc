#include "core/half_floats.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "optim/rules.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

/// The binary digits of a type's integers, or of its significands. Zero for the rarer types.
int digits_of(DType dtype) {
  using enum DType;
  switch (dtype) {
    case Bool: return 1;
    case I8:
    case I16:
    case I32:
    case I64: return 8 * static_cast<int>(size_of(dtype)) - 1;
    case U8:
    case U16:
    case U32:
    case U64: return 8 * static_cast<int>(size_of(dtype));
    case BF16: return 8;
    case F16: return 11;
    case F32: return 24;
    case F64: return 53;
    default: return 0;
  }
}

/// Whether every value of one type is a value of the other.
bool fits_in(DType from, DType to) {
  if (digits_of(from) == 0 || digits_of(from) > digits_of(to)) return false;
  if (is_float(from)) return from == to || (is_float(to) && size_of(to) > size_of(from));
  return is_float(to) || is_signed_integer(to) || !is_signed_integer(from);
}

/// A cast that loses nothing can be left out before another.
bool merge_casts(Match& m) {
  const Value between = m.root().inputs[0];
  const DType from = between.operand(0).dtype();
  const DType to = m.root().outputs[0].dtype;
  if (!fits_in(from, between.dtype())) return false;
  // What is too large for an integer wraps if it was an integer, and saturates if it was a float.
  if (is_integer(to) && is_float(from) != is_float(between.dtype()) && !fits_in(from, to)) {
    return false;
  }
  return m.replace(cast(m.tap(between.operand(0)), to));
}

/// A constant of 16-bit floats can be seen as float32, or the other way round, with no copy.
bool keep_stored_type(Match& m) {
  auto constant = m.root().inputs[0].constant();
  const DType to = m.root().outputs[0].dtype;
  if (!constant || !is_half_float(constant->weight->dtype())) return false;
  if (to != DType::F32 && to != constant->weight->dtype()) return false;
  constant->dtype = to;
  return m.replace(m.patch().draft().add_constant(*constant));
}

/// Widens the rows that are looked up, and not the whole table.
bool gather_as_stored(Match& m) {
  const Node& node = m.root();
  const auto& table = node.inputs[0].constant();
  if (!table || table->dtype == table->weight->dtype()) return false;
  const Value stored = m.patch().draft().add_constant(table->as_stored());
  return m.replace(cast(wire(node.op, {stored, m.tap(node.inputs[1])}), table->dtype));
}

}  // namespace

Rules cast_simplifications() {
  const Pattern x;
  return {{"keep-stored-type", call(Fn::Cast, {x}), keep_stored_type},
          {"gather-as-stored", op<Gather>(), gather_as_stored},
          {"merge-casts", call(Fn::Cast, {call(Fn::Cast, {x})}), merge_casts}};
}

}  // namespace infer
