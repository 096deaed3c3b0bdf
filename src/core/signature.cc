#include "infer/signature.h"

#include "core/error.h"

namespace infer {

std::string declared_type(const Port& port) {
  if (port.is_type_open) return "any type";
  std::string text = cat(port.is_optional ? "optional " : "", port.dtype);
  if (port.items.size() == 1) text += cat(" of ", declared_type(port.items[0]));
  if (port.items.size() == 2) {
    text += cat(" from ", declared_type(port.items[0]), " to ", declared_type(port.items[1]));
  }
  return text;
}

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
