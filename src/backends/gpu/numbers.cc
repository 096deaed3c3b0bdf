#include "backends/gpu/numbers.h"

#include <bit>
#include <climits>
#include <cmath>

#include "core/element_type.h"

namespace infer::gpu {
namespace {

// In a formula, $a, $b and $c are the operands, $T is their type, and $U is the unsigned one in
// which integers wrap. $Q divides them.

std::string_view formula_for_numbers(Fn fn) {
  switch (fn) {
    case Fn::Sign: return "$a < 0 ? ($T)-1 : $a > 0 ? ($T)1 : $a";
    case Fn::Equal: return "$a == $b";
    case Fn::Less: return "$a < $b";
    case Fn::LessOrEqual: return "$a <= $b";
    case Fn::Where: return "$a != 0 ? $b : $c";
    default: return {};
  }
}

std::string_view formula_for_floats(Fn fn) {
  switch (fn) {
    case Fn::Neg: return "-$a";
    case Fn::Abs: return "fabs($a)";
    case Fn::Round: return "rint($a)";
    case Fn::Sigmoid: return "1 / (1 + exp(-$a))";
    case Fn::Softplus: return "($a > 0 ? $a : ($T)0) + log1p(exp(-fabs($a)))";
    case Fn::Gelu: return "$a / 2 * erfc($a * ($T)-0.70710678118654752)";
    case Fn::GeluTanh:
      return "$a / (1 + exp(($T)-1.5957691216057308 * ($a + ($T)0.044715 * $a * $a * $a)))";
    case Fn::Silu: return "$a / (1 + exp(-$a))";
    case Fn::HardSwish: return "$a * fmin(fmax($a / 6 + ($T)0.5, ($T)0), ($T)1)";
    case Fn::IsNaN: return "$a != $a";
    case Fn::Add: return "$a + $b";
    case Fn::Sub: return "$a - $b";
    case Fn::Mul: return "$a * $b";
    case Fn::Div: return "$a / $b";
    case Fn::Remainder: return "fmod($a, $b)";
    case Fn::Pow: return "pow($a, $b)";
    case Fn::Min: return "$a < $b || $a != $a ? $a : $b";
    case Fn::Max: return "$a > $b || $a != $a ? $a : $b";
    case Fn::Prelu: return "$a < 0 ? $a * $b : $a";
    default: return formula_for_numbers(fn);
  }
}

std::string_view formula_for_integers(Fn fn) {
  switch (fn) {
    case Fn::Neg: return "($T)-($U)$a";
    case Fn::Abs: return "$a < 0 ? ($T)-($U)$a : $a";
    case Fn::Not: return "$a == 0";
    case Fn::Add: return "($T)(($U)$a + ($U)$b)";
    case Fn::Sub: return "($T)(($U)$a - ($U)$b)";
    case Fn::Mul: return "($T)(($U)$a * ($U)$b)";
    case Fn::Div: return "($T)$Q(faults, $a, $b)";
    case Fn::Remainder: return "($T)(($U)$a - ($U)$Q(faults, $a, $b) * ($U)$b)";
    case Fn::Pow: return "($T)wrapping_power($b < 0 ? $Q(faults, 1, $a) : $a, $b)";
    case Fn::Min: return "LESSER($a, $b)";
    case Fn::Max: return "GREATER($a, $b)";
    case Fn::Prelu: return "$a < 0 ? ($T)(($U)$a * ($U)$b) : $a";
    case Fn::And: return "$a & $b";
    case Fn::Or: return "$a | $b";
    case Fn::Xor: return "$a ^ $b";
    case Fn::ShiftLeft: return "($T)((u64)$b < 64 ? (u64)$a << $b : 0)";
    case Fn::ShiftRight: return "(u64)$b < 64 ? $a >> LESSER($b, ($T)(8 * sizeof($T) - 1)) : 0";
    default: return formula_for_numbers(fn);
  }
}

std::string substituted(std::string_view formula, DType dtype,
                        std::span<const std::string> operands) {
  const DType wide = machine_type(dtype);
  std::string text = "(";
  for (size_t at = 0; at < formula.size(); ++at) {
    if (formula[at] != '$') {
      text += formula[at];
      continue;
    }
    switch (const char name = formula[++at]) {
      case 'T': text += register_type(dtype); break;
      case 'U': text += wide == DType::I32 ? "u32" : "u64"; break;
      case 'Q': text += wide == DType::U64 ? "unsigned_quotient" : "signed_quotient"; break;
      default: text += operands[name - 'a'];
    }
  }
  return text + ')';
}

/// The C library has these under their own names, in small letters.
std::string call_by_name(Fn fn, const std::string& operand) {
  std::string name(function_of(fn).name);
  name[0] = static_cast<char>(std::tolower(name[0]));
  return cat(name, '(', operand, ')');
}

std::string saturated(DType from, DType to, const std::string& value) {
  const int bits = static_cast<int>(size_of(to)) * CHAR_BIT - (is_signed_integer(to) ? 1 : 0);
  const std::string cast = cat('(', register_type(to), ')');
  const std::string most = cat(cast, UINT64_MAX >> (64 - bits), "UL");
  const double beyond = std::ldexp(1.0, bits);
  const bool is_signed = is_signed_integer(to);
  return cat('(', value, " != ", value, " ? 0 : ", value, " >= ", literal(beyond, from), " ? ",
             most, " : ", value, " <= ", literal(is_signed ? -beyond : 0, from), " ? ",
             is_signed ? cat('-', most, " - 1") : "0", " : ", cast, value, ')');
}

}  // namespace

bool is_computable(DType dtype) {
  using enum DType;
  return dtype == Bool || (dtype >= I8 && dtype <= I64) || (dtype >= U8 && dtype <= U64) ||
         (dtype >= BF16 && dtype <= F64);
}

std::string_view storage_type(DType dtype) {
  switch (dtype) {
    case DType::I8: return "i8";
    case DType::I16: return "i16";
    case DType::I32: return "int";
    case DType::I64: return "i64";
    case DType::U16:
    case DType::BF16:
    case DType::F16: return "u16";
    case DType::U32: return "u32";
    case DType::U64: return "u64";
    case DType::F32: return "float";
    case DType::F64: return "double";
    default: return "u8";
  }
}

std::string_view register_type(DType dtype) { return storage_type(machine_type(dtype)); }

std::string loaded(DType dtype, const std::string& element) {
  if (dtype == DType::F16) return cat("from_f16(", element, ')');
  if (dtype == DType::BF16) return cat("from_bf16(", element, ')');
  return dtype == machine_type(dtype) ? element : cat('(', register_type(dtype), ')', element);
}

std::string stored(DType dtype, const std::string& value) {
  if (dtype == DType::F16) return cat("to_f16(", value, ')');
  if (dtype == DType::BF16) return cat("to_bf16(", value, ')');
  if (dtype == DType::Bool) return cat("((", value, ") != 0)");
  return cat('(', storage_type(dtype), ")(", value, ')');
}

std::string rounded(DType dtype, const std::string& value) {
  return loaded(dtype, stored(dtype, value));
}

std::string literal(double number, DType dtype) {
  if (dtype == DType::F64) {
    return cat("double_of_bits(", std::bit_cast<std::uint64_t>(number), "UL)");
  }
  return cat("float_of_bits(", std::bit_cast<std::uint32_t>(static_cast<float>(number)), "u)");
}

std::string converted(DType from, DType to, const std::string& value) {
  return is_float(from) && is_integer(to) ? saturated(from, to, value) : rounded(to, value);
}

bool may_fault(Fn fn, DType dtype) {
  return !is_float(dtype) &&
         (fn == Fn::Div || fn == Fn::Mod || fn == Fn::Remainder || fn == Fn::Pow);
}

std::string applied(Fn fn, DType dtype, std::span<const std::string> operands) {
  if (fn == Fn::Mod) {
    const std::array parts{applied(Fn::Remainder, dtype, operands), operands[1]};
    return substituted("$a != 0 && ($a < 0) != ($b < 0) ? $a + $b : $a", dtype, parts);
  }
  const std::string_view formula =
      is_float(dtype) ? formula_for_floats(fn) : formula_for_integers(fn);
  return formula.empty() ? call_by_name(fn, operands[0]) : substituted(formula, dtype, operands);
}

std::string combined(Reduction kind, DType dtype) {
  Fn fn = Fn::Add;
  if (kind == Reduction::Product) fn = Fn::Mul;
  if (kind == Reduction::Min) fn = Fn::Min;
  if (kind == Reduction::Max) fn = Fn::Max;
  return applied(fn, dtype, std::array<std::string, 2>{"a", "b"});
}

}  // namespace infer::gpu
