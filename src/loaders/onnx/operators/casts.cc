#include "loaders/onnx/operators/casts.h"

#include <limits>

#include "ops/elementwise.h"
#include "ops/quantize.h"

namespace infer::onnx {
namespace {

enum class Rounding : std::uint8_t { Up, Down, Nearest };

Value to_power_of_two(const Importer& in, Value x) {
  constexpr DType kPower = DType::F8E8M0;
  const auto rounding = in.choice<Rounding>(
      "round_mode",
      {{"up", Rounding::Up}, {"down", Rounding::Down}, {"nearest", Rounding::Nearest}});
  const auto [low, high] = bounds_of(kPower).value();
  const Value given = apply(Fn::Abs, {cast(x, DType::F64)});
  x = clamp(given, low, high);
  Value power = cast(cast(x, kPower), DType::F64);
  if (rounding == Rounding::Up) power = where(apply(Fn::Less, {power, x}), power * 2, power);
  if (rounding == Rounding::Down) power = where(apply(Fn::Less, {x, power}), power / 2, power);
  if (!in.flag("saturate", true)) {
    power = where(apply(Fn::Equal, {x, given}), power,
                  scalar_like(power, std::numeric_limits<double>::quiet_NaN()));
  }
  return cast(power, kPower);
}

}  // namespace

Value cast_numbers(const Importer& in, Value x, DType to) {
  if (x.dtype() == to) return x;
  if (to == DType::F8E8M0) return to_power_of_two(in, x);
  const bool is_float8 = to >= DType::F8E4M3 && to <= DType::F8E5M2FNUZ;
  return is_float8 && in.flag("saturate", true) ? saturate(x, to) : cast(x, to);
}

}  // namespace infer::onnx
