#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace infer {

/// The one exception that infer throws. Its message names the place and the cause.
class Error : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    Invalid,      ///< A file, a model or an input is wrong.
    Unsupported,  ///< The model is valid, but needs something that infer lacks.
    OutOfMemory,  ///< The memory limit would be passed.
    Cancelled,    ///< The call was cancelled, or passed its deadline.
  };

  explicit Error(const std::string& message, Kind kind = Kind::Invalid)
      : std::runtime_error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace infer
