#include "generate.h"

#include <random>

#include "words.h"

namespace infer::cli {
namespace {

/// A tensor whose element at each flat position is `value(position)`.
template <class Value>
Tensor tabulate(DType dtype, const Shape& shape, const Value& value) {
  using Element = decltype(value(0));
  const Tensor tensor = Tensor::zeros(dtype_of<Element>(), shape);
  std::int64_t position = 0;
  for (Element& element : tensor.mutable_values<Element>()) element = value(position++);
  return dtype == tensor.dtype() ? tensor : tensor.cast(dtype);
}

}  // namespace

Tensor plausible_values(const Port& input, const Shape& shape) {
  if (input.dtype == DType::Sequence) {
    return Tensor::sequence({plausible_values(input.items[0], shape)});
  }
  if (input.dtype == DType::Map) {
    return Tensor::map(plausible_values(input.items[0], {1}),
                       plausible_values(input.items[1], {1}));
  }
  const std::string name = lower_case(input.name);
  const auto mentions = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  const auto values = [&](const auto& value) { return tabulate(input.dtype, shape, value); };
  const auto all = [&](const auto& value) { return values([&](std::int64_t) { return value; }); };
  std::mt19937 random;

  if (input.dtype == DType::String) return all(std::string("text"));
  if (mentions("mask")) return all(1);
  if (is_float(input.dtype)) {
    return values([&](std::int64_t) { return static_cast<float>(random() >> 8) * 0x1p-24F; });
  }
  if (input.dtype == DType::Bool || mentions("type") || mentions("segment")) return all(0);
  if (input.dtype == DType::U8) return values([&](std::int64_t) { return random() % 256; });
  if (mentions("position") && !shape.empty()) {
    return values([&](std::int64_t position) { return position % shape.back(); });
  }
  if (is_sample_rate(input)) return all(16000);
  if (mentions("ids") || mentions("token")) {
    return values([&](std::int64_t) { return random() % 100; });
  }
  return all(1);
}

bool is_sample_rate(const Port& input) {
  const std::string name = lower_case(input.name);
  return name == "sr" || (name.find("sampl") != name.npos && name.find("rate") != name.npos);
}

}  // namespace infer::cli
