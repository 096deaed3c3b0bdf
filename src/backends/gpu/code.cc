#include "backends/gpu/code.h"

#include <cstring>

#include "backends/gpu/numbers.h"

namespace infer::gpu {

std::string Code::number(int64_t value) {
  reach(value);
  numbers_.push_back(value);
  return cat("arguments.n[", numbers_.size() - 1, ']');
}

void Code::define(std::string_view macro, std::string_view meaning) {
  macros_ += cat("#define ", macro, ' ', meaning, '\n');
}

std::string Code::faults() {
  may_fault_ = true;
  return "faults";
}

std::vector<std::string> Code::coordinates(const std::string& position, const Shape& shape) {
  reach(volume(shape));
  std::vector<std::string> all(shape.size());
  std::string rest = cat('(', position, ')');
  for (size_t axis = shape.size(); axis-- > 1;) {
    const std::string size = number(shape[axis]);
    all[axis] = cat('(', rest, " % ", size, ')');
    rest = cat('(', rest, " / ", size, ')');
  }
  if (!all.empty()) all[0] = rest;
  return all;
}

std::string Code::offset(const std::string& position, const Strided& layout) {
  const auto [shape, strides, start] = merged(layout);
  const std::vector<std::string> at = coordinates(position, shape);
  std::vector<std::string> terms;
  int64_t extent = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] == 0) continue;
    terms.push_back(strides[axis] == 1 ? at[axis] : cat(at[axis], " * ", number(strides[axis])));
    extent += shape[axis] * std::abs(strides[axis]);
  }
  reach(extent);
  return terms.empty() ? "0" : join(terms, " + ");
}

std::string Code::offset(const std::string& position, const Operand& operand, int axis) {
  reach(operand.size(axis) * operand.stride(axis));
  return operand.stride(axis) == 1 ? cat('(', position, ')')
                                   : cat('(', position, ") * ", number(operand.stride(axis)));
}

std::string Code::pointer(const Operand& operand) {
  int64_t extent = 0;
  for (int axis = 0; axis < operand.rank(); ++axis) {
    extent += (operand.size(axis) - 1) * std::abs(operand.stride(axis));
  }
  reach(extent);
  const std::pair buffer(operand.origin, operand.dtype);
  const auto number = std::ranges::find(buffers_, buffer) - buffers_.begin();
  if (number == std::ssize(buffers_)) buffers_.push_back(buffer);
  return cat('p', number);
}

std::string Code::load(const Operand& operand, const std::string& offset) {
  return loaded(operand.dtype, cat(pointer(operand), '[', offset, ']'));
}

std::string Code::store(const Operand& operand, const std::string& offset,
                        const std::string& value) {
  return cat(pointer(operand), '[', offset, "] = ", stored(operand.dtype, value));
}

std::string Code::element(const Operand& operand, const std::string& position) {
  return load(operand, offset(position, operand.axes(0, operand.rank())));
}

/// A body adds a few such integers before it compares them.
bool Code::is_wide() const { return reach_ > INT32_MAX / 4; }

std::string Code::text(std::string_view name, std::string_view body) const {
  std::string parameters;
  std::string pointers;
  const size_t count = buffers_.size() + (may_fault_ ? 1 : 0);
  for (size_t index = 0; index < count; ++index) {
    const bool is_faults = index == buffers_.size();
    const std::string_view type = storage_type(is_faults ? DType::I64 : buffers_[index].second);
    parameters += cat("GLOBAL u8* b", index, ", ");
    pointers += cat("  GLOBAL ", type, "* const ", is_faults ? "faults" : cat('p', index),
                    " = (GLOBAL ", type, "*)(b", index, " + arguments.offsets[", index, "]);\n");
  }
  const size_t words = packed_numbers().size() / (is_wide() ? sizeof(int64_t) : sizeof(int32_t));
  return cat("typedef ", is_wide() ? "i64" : "int", " idx;\n",  //
             "typedef struct { i64 offsets[", count, "]; idx n[", words, "]; } Arguments;\n",
             macros_, "KERNEL ", name, '(', parameters, "const Arguments arguments) {\n", pointers,
             body, "}\n");
}

std::vector<std::byte> Code::packed_numbers() const {
  const size_t each = is_wide() ? sizeof(int64_t) : sizeof(int32_t);
  std::vector<std::byte> bytes(round_up(numbers_.size() * each + 1, sizeof(int64_t)));
  static_assert(std::endian::native == std::endian::little);
  for (size_t index = 0; index < numbers_.size(); ++index) {
    std::memcpy(&bytes[index * each], &numbers_[index], each);
  }
  return bytes;
}

std::vector<Origin> Code::origins() const {
  std::vector<Origin> all;
  for (const auto& [origin, dtype] : buffers_) all.push_back(origin);
  return all;
}

}  // namespace infer::gpu
