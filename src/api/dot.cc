#include "core/error.h"
#include "infer/report.h"

namespace infer {
namespace {

/// Graphviz refuses a string of 16 KB, and escaping may make one five times as long.
std::string shortened(std::string_view text) {
  constexpr size_t kLongest = 1000;
  if (text.size() <= kLongest) return std::string(text);
  size_t end = kLongest;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Not within a character of UTF-8.
  return cat(text.substr(0, end), "...");
}

/// Names come from the model's file, and must stay text.
std::string label(std::string_view text) {
  std::string escaped = "label=\"";
  for (const char letter : shortened(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    if (letter == '&') {
      escaped += "&amp;";
    } else if (letter == '\n') {
      escaped += "\\n";
    } else {
      escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return escaped + '"';
}

}  // namespace

std::string to_dot(const GraphReport& graph) {
  std::string dot = "digraph plan {\n  node [shape=box];\n";
  std::vector<std::string> writers(graph.tensors.size());
  const auto add_port = [&](std::string id, int tensor) {
    dot += cat("  ", id, " [", label(join(graph.tensors[tensor].names, "\n")), ", shape=oval];\n");
    return id;
  };
  const auto add_edge = [&](int tensor, const std::string& reader) {
    if (writers[tensor].empty()) writers[tensor] = add_port(cat("input", tensor), tensor);
    dot +=
        cat("  ", writers[tensor], " -> ", reader, " [", label(graph.tensors[tensor].type), "];\n");
  };
  for (const StepReport& step : graph.steps) {
    const std::string id = cat("step", &step - graph.steps.data());
    dot += cat("  ", id, " [", label(cat(step.op, '\n', step.name)), "];\n");
    for (const int tensor : step.inputs) add_edge(tensor, id);
    for (const int tensor : step.outputs) {
      writers[tensor] = id;
      if (graph.tensors[tensor].is_output) {
        add_edge(tensor, add_port(cat("output", tensor), tensor));
      }
    }
  }
  return dot + "}\n";
}

}  // namespace infer
