#include "files/convert.h"

#include <cmath>
#include <format>
#include <limits>

#include "infer/error.h"
#include "words.h"

namespace infer::cli {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

/// Calls `work` with a value of the 64-bit type that holds all those of `dtype`.
template <class Work>
Tensor with_widest(DType dtype, const Work& work) {
  if (is_float(dtype)) return work(double());
  if (dtype == DType::U64) return work(std::uint64_t());
  return work(std::int64_t());
}

/// Zero for what is out of range, where a cast would be undefined.
template <class Wide>
Wide to_wide(long double value) {
  using Limits = std::numeric_limits<Wide>;
  if constexpr (Limits::is_integer) {
    if (!(value >= Limits::min() && value <= Limits::max())) return 0;
  }
  return static_cast<Wide>(value);
}

bool is_kept(Number number, long double result, DType dtype) {
  if (number.is_integer || !is_float(dtype)) return result == number.value;
  if (std::isnan(number.value)) return std::isnan(result);
  if (std::isinf(number.value)) return result == number.value;
  // The narrowest floats saturate instead of overflowing.
  return std::abs(result - number.value) <= std::max(std::abs(result) / 2, 0.5L) &&
         std::isfinite(result);
}

Tensor convert(const Port& port, const Tensor& tensor) {
  return with_widest(tensor.dtype(), [&]<class Wide>(Wide) {
    const Tensor wide = tensor.cast(dtype_of<Wide>()).contiguous();
    const std::span<const Wide> values = wide.values<Wide>();
    const auto number = [&](std::int64_t i) {
      return Number{static_cast<long double>(values[i]), std::is_integral_v<Wide>};
    };
    const auto place = [&](std::int64_t i) {
      return std::format("input {} is given as {}, and at its element {}", quote(port.name),
                         name_of(tensor.dtype()), i);
    };
    return tabulate_numbers(port.dtype, tensor.size(), number, place).reshaped(tensor.shape());
  });
}

}  // namespace

Tensor tabulate_numbers(DType dtype, std::int64_t count,
                        const std::function<Number(std::int64_t)>& number,
                        const std::function<std::string(std::int64_t)>& place) {
  return with_widest(dtype, [&]<class Wide>(Wide) {
    const Tensor wide = Tensor::uninitialized(dtype_of<Wide>(), {count});
    const std::span<Wide> values = wide.mutable_values<Wide>();
    for (std::int64_t i = 0; i < count; ++i) values[i] = to_wide<Wide>(number(i).value);

    Tensor result = wide.cast(dtype);
    const Tensor widened = result.cast(wide.dtype());
    const std::span<const Wide> results = widened.values<Wide>();
    for (std::int64_t i = 0; i < count; ++i) {
      const Number given = number(i);
      if (is_kept(given, results[i], dtype)) continue;
      const bool may_round = given.is_integer && is_kept({given.value}, results[i], dtype);
      throw Error(
          std::format("{}: {} cannot hold {:.{}g}{}", place(i), name_of(dtype), given.value,
                      given.is_integer ? 20 : 15,
                      may_round ? " exactly. To have it rounded, give it as a float." : ""));
    }
    return result;
  });
}

Tensor fit_to(const Port& port, const Tensor& tensor, Notes& notes) {
  Tensor fitted = tensor;
  const bool are_numbers = is_plain(tensor.dtype()) && is_plain(port.dtype);
  if (are_numbers && tensor.dtype() != port.dtype && !port.is_type_open) {
    fitted = convert(port, tensor);
    add_note(notes, port,
             std::format("converted from {} to {}", name_of(tensor.dtype()), name_of(port.dtype)));
  }
  if (!is_container(port.dtype) && port.shape && std::ssize(*port.shape) == tensor.rank() + 1 &&
      fixed_size(port, 0).value_or(1) == 1) {
    Shape shape = tensor.shape();
    shape.insert(shape.begin(), 1);
    fitted = fitted.reshaped(shape);
    add_note(notes, port, "given a first axis of size 1");
  }
  return fitted;
}

std::optional<std::int64_t> fixed_size(const Port& port, int axis) {
  if (!port.shape || axis < 0 || axis >= std::ssize(*port.shape)) return std::nullopt;
  return (*port.shape)[axis].size;
}

void add_note(Notes& notes, const Port& port, const std::string& what) {
  notes.push_back(std::format("input {}: {}", quote(port.name), what));
}

}  // namespace infer::cli
