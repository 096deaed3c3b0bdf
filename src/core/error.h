#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "infer/dtype.h"
#include "infer/error.h"
#include "infer/tensor.h"

namespace infer {

inline std::string to_string(DType dtype) { return std::string(name_of(dtype)); }
/// The shortest digits that read back as `number`.
std::string to_string(double number);

template <class T>
void append_text(std::string& text, const T& part) {
  if constexpr (std::convertible_to<T, std::string_view> || std::same_as<T, char>) {
    text += part;
  } else if constexpr (std::integral<T>) {
    text += std::to_string(part);
  } else {
    text += to_string(part);
  }
}

/// Joins strings, numbers, and anything that has a `to_string`.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& part : parts) {
    text += before;
    append_text(text, part);
    before = separator;
  }
  return text;
}

inline std::string quote(std::string_view name) { return cat('"', name, '"'); }

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(cat(parts...));
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void unsupported(const Parts&... parts) {
  throw Error(cat(parts...), Error::Kind::Unsupported);
}

/// Runs `work`. If that finds fault with the model or its inputs, `place()` leads the message.
template <class Place, class Work>
decltype(auto) at_place(const Place& place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) throw;
    throw Error(cat(place(), ": ", error.what()), error.kind());
  }
}

}  // namespace infer
