#include "api/graph_report.h"

#include <algorithm>

#include "core/error.h"

namespace infer {

void add_up(GraphReport& report) {
  report = {std::move(report.steps), std::move(report.tensors)};
  for (const StepReport& step : report.steps) {
    ++report.operator_counts[step.op];
    report.flops += step.flops;
    report.bytes_read += step.bytes_read;
    report.bytes_written += step.bytes_written;
    report.peak_activation_bytes = std::max(report.peak_activation_bytes, step.live_bytes);
  }
}

int GraphReportBuilder::add_tensor(const TensorType& type) {
  report_.tensors.push_back(
      {.type = cat(type.dtype, " ", type.shape),
       .bytes = volume(type.shape) * static_cast<int64_t>(size_of(type.dtype))});
  return owners_.emplace_back(std::ssize(owners_));
}

void GraphReportBuilder::name(int tensor, const std::string& name) {
  std::vector<std::string>& names = report_.tensors[tensor].names;
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
}

void GraphReportBuilder::name_input(int tensor, const std::string& name) {
  this->name(tensor, name);
  owners_[tensor] = kCaller;
}

void GraphReportBuilder::name_output(int tensor, const std::string& name) {
  this->name(tensor, name);
  report_.tensors[tensor].is_output = true;
}

void GraphReportBuilder::add_step(StepReport step) {
  step.result = report_.tensors[step.outputs[0]].type;
  report_.steps.push_back(std::move(step));
}

GraphReport GraphReportBuilder::finish() && {
  std::vector<StepReport>& steps = report_.steps;
  struct Life {
    size_t first = SIZE_MAX;
    size_t end = 0;
  };
  std::vector<Life> lives(owners_.size());
  for (size_t at = 0; at < steps.size(); ++at) {
    for (const auto* tensors : {&steps[at].inputs, &steps[at].outputs}) {
      for (const int tensor : *tensors) {
        if (owners_[tensor] == kCaller) continue;
        Life& life = lives[owners_[tensor]];
        life.first = std::min(life.first, at);
        life.end = std::max(life.end, report_.tensors[tensor].is_output ? steps.size() : at + 1);
      }
    }
  }
  Shape changes(steps.size() + 1);
  for (size_t tensor = 0; tensor < lives.size(); ++tensor) {
    if (lives[tensor].end == 0) continue;
    changes[lives[tensor].first] += report_.tensors[tensor].bytes;
    changes[lives[tensor].end] -= report_.tensors[tensor].bytes;
  }
  int64_t live = 0;
  for (size_t at = 0; at < steps.size(); ++at) steps[at].live_bytes = live += changes[at];
  add_up(report_);
  return std::move(report_);
}

}  // namespace infer
