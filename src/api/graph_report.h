#pragma once

#include "core/fact.h"
#include "infer/report.h"

namespace infer {

/// Sets a report's counts and sums from its steps, and its peak from their live bytes.
void add_up(GraphReport& report);

/// Collects steps in the order in which they run, and works out what is live during each.
class GraphReportBuilder {
 public:
  int add_tensor(const TensorType& type);
  void name(int tensor, const std::string& name);
  /// An input's memory is the caller's, and is not counted.
  void name_input(int tensor, const std::string& name);
  void name_output(int tensor, const std::string& name);
  /// Says that a tensor lies in the memory of another.
  void share_memory(int tensor, int owner) { owners_[tensor] = owners_[owner]; }
  void add_step(StepReport step);

  GraphReport finish() &&;

 private:
  static constexpr int kCaller = -1;

  GraphReport report_;
  std::vector<int> owners_;  // For each tensor, the one whose memory it lies in.
};

}  // namespace infer
