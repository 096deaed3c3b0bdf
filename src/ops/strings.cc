#include "ops/strings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/convert.h"
#include "core/job.h"
#include "core/measure.h"
#include "core/text.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/containers.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/views.h"

namespace infer {
namespace {

void require_strings(Value x) {
  if (x.dtype() != DType::String) fail("strings are needed, not ", x.fact());
}

/// An element-wise function that reads or writes strings, on inputs of one shape.
struct TextFunction {
  using Apply =
      std::function<void(std::span<const Tensor> inputs, const Tensor& output, int64_t at)>;

  static constexpr std::string_view kName = "TextFunction";
  auto fields() const { return std::tie(apply); }
  Facts infer(Inputs inputs) const { return {{result, inputs[0].shape()}}; }

  void evaluate(const Evaluation& call) const {
    for (int64_t at = 0; at < call.outputs[0].size(); ++at) {
      poll_cancellation();
      (*apply)(call.inputs, call.outputs[0], at);
    }
  }

  std::shared_ptr<const Apply> apply;
  DType result;
};

Values broadcast_together(Inputs inputs) {
  Values values = with_common_rank(inputs);
  const Dims shape = broadcast_shape(values, values[0].rank());
  for (Value& value : values) value = broadcast_to(value, shape);
  return values;
}

/// Applies `function` to one or two inputs whose elements are `T`.
template <class T, class Function>
Value map_elements(const Values& inputs, Function function) {
  if constexpr (std::is_same_v<T, std::string>) std::ranges::for_each(inputs, require_strings);
  const auto element = [function = std::move(function)](std::span<const Tensor> tensors,
                                                        int64_t at) {
    const auto operand = [&](int index) -> const T& {
      return static_cast<const T*>(tensors[index].data())[at];
    };
    if constexpr (std::is_invocable_v<Function, T>) {
      return function(operand(0));
    } else {
      return function(operand(0), operand(1));
    }
  };
  using Result = decltype(element({}, 0));
  const auto apply = [element](std::span<const Tensor> tensors, const Tensor& output, int64_t at) {
    copy_element(static_cast<Result*>(output.mutable_data())[at], element(tensors, at));
  };
  return wire(TextFunction{std::make_shared<TextFunction::Apply>(apply), dtype_of<Result>()},
              broadcast_together(inputs));
}

template <class T>
std::string spell(T number) {
  if constexpr (std::is_integral_v<T>) {
    return std::to_string(number);
  } else {
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number > 0 ? "INF" : "-INF";
    std::array<char, 400> digits{};  // The least float64 has 324 decimals.
    return {digits.data(),
            std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
  }
}

template <class T>
T parse(const std::string& text) {
  constexpr std::string_view kSpaces = " \t\n\r";
  std::string_view digits = std::string_view(text).substr(0, text.find_last_not_of(kSpaces) + 1);
  digits.remove_prefix(std::min(digits.find_first_not_of(kSpaces), digits.size()));
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error == std::errc() && end == digits.end()) return number;
  if constexpr (std::is_integral_v<T>) {
    return Tensor::scalar(parse<double>(text)).cast(dtype_of<T>()).template values<T>()[0];
  } else {
    fail(quote(text),
         error == std::errc::result_out_of_range ? " is out of range" : " is not a number");
  }
}

/// The words are the one item of a sequence, since their shape depends on data. The other outputs
/// are the counts, and the greatest count.
struct SplitStrings {
  static constexpr std::string_view kName = "SplitStrings";
  auto fields() const { return std::tie(split); }
  static Facts infer(Inputs inputs) {
    return {{DType::Sequence, {1}}, {DType::I64, inputs[0].shape()}, {DType::I64, {}}};
  }

  void evaluate(const Evaluation& call) const {
    const std::span<const std::string> texts = call.inputs[0].values<std::string>();
    const std::span<int64_t> counts = call.outputs[1].mutable_values<int64_t>();
    std::vector<std::string> words;
    int64_t most = 0;
    for (size_t index = 0; index < texts.size(); ++index) {
      poll_cancellation();
      const int64_t before = std::ssize(words);
      (*split)(texts[index], words);
      most = std::max(most, counts[index] = std::ssize(words) - before);
    }
    Shape shape = call.inputs[0].shape();
    shape.push_back(most);
    const Tensor table = Tensor::uninitialized(DType::String, shape);
    auto from = words.begin();
    auto to = table.mutable_values<std::string>().begin();
    for (const int64_t count : counts) {
      poll_cancellation();
      for (int64_t at = 0; at < most; ++at) copy_element(*to++, at < count ? *from++ : padding);
    }
    call.outputs[0].mutable_items()[0] = table;
    call.outputs[2].mutable_values<int64_t>()[0] = most;
  }

  std::shared_ptr<const Splitter> split;
  std::string padding;
};

}  // namespace

Value cast_text(Value x, DType to) {
  if (x.dtype() == to) return x;
  if (is_float(x.dtype()) && x.dtype() != DType::F64) {
    return map_elements<float>({cast(x, DType::F32)}, spell<float>);
  }
  Value result;
  with_wide_type(to == DType::String ? x.dtype() : to, [&]<class T>(T) {
    result = to == DType::String ? map_elements<T>({cast(x, dtype_of<T>())}, spell<T>)
                                 : cast(map_elements<std::string>({x}, parse<T>), to);
  });
  return result;
}

Value join_strings(Value a, Value b) {
  return map_elements<std::string>({a, b}, std::plus<std::string>());
}
Value equal_strings(Value a, Value b) {
  return map_elements<std::string>({a, b}, std::equal_to<std::string>());
}

Value where_strings(Value condition, Value a, Value b) {
  const auto positions = [](Value x) {
    return reshape(iota(x.graph(), product(x.shape())), x.shape());
  };
  const Value past_a = a.graph().add_dims({product(a.shape())}, {});
  return gather(concat({merge_axes_from(a, 0), merge_axes_from(b, 0)}, 0),
                where(condition, positions(a), positions(b) + past_a), 0);
}

Value test_strings(Value x, const std::function<bool(const std::string&)>& test) {
  return map_elements<std::string>({x}, test);
}

Value transform_strings(Value x, const std::function<std::string(const std::string&)>& transform) {
  return map_elements<std::string>({x}, transform);
}

Words split_strings(Value texts, Splitter split, std::string padding) {
  require_strings(texts);
  const SplitStrings op{std::make_shared<Splitter>(std::move(split)), std::move(padding)};
  const Values results = texts.graph().wire(op, {&texts, 1});
  Dims shape = texts.shape();
  shape.push_back(measure(results[2])[0]);
  return {wire(Unpack{0, DType::String, shape}, {results[0]}), results[1]};
}

}  // namespace infer
