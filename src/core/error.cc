#include "core/error.h"

#include <array>
#include <charconv>

namespace infer {

std::string to_string(double number) {
  std::array<char, 32> digits{};
  const auto narrow = static_cast<float>(number);
  char* const end = narrow == number ? std::to_chars(digits.begin(), digits.end(), narrow).ptr
                                     : std::to_chars(digits.begin(), digits.end(), number).ptr;
  return {digits.begin(), end};
}

}  // namespace infer
