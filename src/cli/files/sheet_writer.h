#pragma once

#include <string>
#include <vector>

#include "infer/tensor.h"

namespace infer::cli {

/// Outputs as CSV text, with their first axis down the rows.
class SheetWriter {
 public:
  /// With a `file`, a first column names it. Every call must make the same columns.
  void add(const NamedTensors& outputs, const std::string& file = "");

  std::string text() const { return header_ + body_; }
  bool empty() const { return header_.empty(); }

 private:
  std::string header_;
  std::string body_;
};

}  // namespace infer::cli
