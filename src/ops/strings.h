#pragma once

#include <functional>
#include <string>

#include "core/graph.h"

// Operators on tensors of strings. They run on the host, whatever the device.
namespace infer {

/// Between strings and numbers. Floats are written in plain digits, as few as read back exactly.
Value cast_text(Value x, DType to);

// These broadcast as NumPy does.
Value join_strings(Value a, Value b);
Value equal_strings(Value a, Value b);
Value where_strings(Value condition, Value a, Value b);

/// These apply a function to each string.
Value test_strings(Value x, const std::function<bool(const std::string&)>& test);
Value transform_strings(Value x, const std::function<std::string(const std::string&)>& transform);

/// Appends the words that it finds in a text.
using Splitter = std::function<void(std::string_view text, std::vector<std::string>& words)>;

struct Words {
  Value words;   ///< With one more axis than the texts, as long as the longest list of words.
  Value counts;  ///< Of the words in each text, without the padding.
};

Words split_strings(Value texts, Splitter split, std::string padding);

}  // namespace infer
