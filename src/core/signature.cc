#include "infer/signature.h"

#include "core/error.h"

namespace infer {

std::string declared_shape(const Port& port) {
  if (!port.shape) return "any shape";
  if (port.shape->empty()) return "scalar";
  std::vector<std::string> axes;
  for (const auto& [size, name] : *port.shape) {
    if (size) {
      axes.push_back(cat(*size));
    } else {
      axes.push_back(name.empty() ? "?" : name);
    }
  }
  return join(axes, " x ");
}

}  // namespace infer
