#include "runtime/dot.h"

namespace infer {
namespace {

/// Names come from the model's file, and must stay text.
std::string label(std::string_view text) {
  std::string escaped = "label=\"";
  for (const char letter : text) {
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

std::string to_dot(const Plan& plan, const Source& source, const Sizes& sizes) {
  std::string dot = "digraph plan {\n  node [shape=box];\n";
  std::vector<std::string> writers(plan.slots.size());
  const auto add_node = [&](const std::string& id, std::string_view text, std::string_view style) {
    dot += cat("  ", id, " [", label(text), style, "];\n");
  };
  const auto add_edge = [&](int slot, const Dims& shape, const std::string& reader) {
    if (slot == Operand::kHeld || writers[slot].empty()) return;
    dot += cat("  ", writers[slot], " -> ", reader, " [", label(cat(sizes(shape))), "];\n");
  };
  for (const int slot : plan.input_slots) {
    writers[slot] = cat("input", slot);
    add_node(writers[slot], source.inputs()[plan.slots[slot].index].name, ", shape=oval");
  }
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) {
      const std::string id = cat("step", step.outputs[0]);
      add_node(id, cat(step.op, '\n', step.name), "");
      for (const auto& [slot, layout] : step.inputs) add_edge(slot, layout.shape, id);
      for (const int slot : step.outputs) writers[slot] = id;
    }
    for (const int slot : stage.fresh_slots) {
      const int output = plan.slots[slot].index;
      if (output < 0) continue;
      add_node(cat("output", output), source.outputs()[output].name, ", shape=oval");
      add_edge(slot, plan.output_shapes[output], cat("output", output));
    }
  }
  return dot + "}\n";
}

}  // namespace infer
