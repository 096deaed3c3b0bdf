#pragma once

#include "backends/gpu/operand.h"

namespace infer::gpu {

/// The text of one kernel, written together with the arguments that it needs.
///
/// A kernel is a fixed body that reaches its operands through macros. Sizes and strides become
/// arguments, so one text serves most sizes. They have the type `idx`, which has 32 bits unless
/// some size needs more. Nothing of a model enters the text but numbers.
class Code {
 public:
  /// An expression for an argument with this value.
  std::string number(int64_t value);
  /// Gives the body an argument under this name.
  void number(std::string_view name, int64_t value) { define(name, number(value)); }
  /// `macro` may have parameters, as in "AT(row, column)".
  void define(std::string_view macro, std::string_view meaning);
  /// An expression for the record of faults, as `checked_index` takes it.
  std::string faults();

  /// The position on each axis, of the element that is number `position` in row-major order.
  std::vector<std::string> coordinates(const std::string& position, const Shape& shape);
  /// How far from the first element that one lies.
  std::string offset(const std::string& position, const Strided& layout);
  /// The same for a position on one axis.
  std::string offset(const std::string& position, const Operand& operand, int axis);

  /// A pointer to the first element, in the type that it is stored as.
  std::string pointer(const Operand& operand);
  /// An element, in its type's `register_type`.
  std::string load(const Operand& operand, const std::string& offset);
  std::string store(const Operand& operand, const std::string& offset, const std::string& value);
  /// The element that is number `position` in row-major order.
  std::string element(const Operand& operand, const std::string& position);

  /// Notes that the body computes integers as large as this.
  void reach(int64_t bound) { reach_ = std::max(reach_, std::abs(bound)); }

  std::string text(std::string_view name, std::string_view body) const;
  std::vector<std::byte> packed_numbers() const;
  std::vector<Origin> origins() const;
  bool may_fault() const { return may_fault_; }

 private:
  bool is_wide() const;

  std::string macros_;
  std::vector<std::pair<Origin, DType>> buffers_;
  Shape numbers_;
  int64_t reach_ = 0;
  bool may_fault_ = false;
};

}  // namespace infer::gpu
