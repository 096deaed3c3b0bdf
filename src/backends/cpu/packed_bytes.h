#pragma once

#include "backends/cpu/packed_matrix.h"
#include "ops/integer_product.h"

namespace infer::cpu {

/// A matrix of bytes in panels of words, each of which holds four rows of one column. The last axis
/// is the columns, and all the others together are the rows. Unsigned bytes are stored less 128.
class PackedBytes final : public WeightForm {
 public:
  static constexpr int kBytesInWord = 4;

  PackedBytes(const Tensor& matrix, const Threads& threads);

  /// Whether the right side is one constant matrix with a zero for each column, and the left side
  /// has one zero.
  static bool can_serve(const IntegerProduct& op, Inputs inputs);

  const Panels& panels() const { return panels_; }
  const void* data() const { return packed_.data(); }
  /// Of the stored bytes. They wrap, as the products' sums do.
  std::span<const std::int32_t> column_sums() const { return sums_.values<std::int32_t>(); }
  /// See `ByteZeros`.
  const bool* must_widen() const { return must_widen_.values<bool>().data(); }
  /// What was taken from each byte to store it.
  int offset() const { return offset_; }

  bool is_lossless() const override { return true; }
  void restore(const Tensor& values) const override;

 private:
  /// The columns of one panel, with a last axis for the rows that share a word.
  Tensor plain_part(const Tensor& matrix, int64_t panel) const;
  Shape stored_strides(Shape shape, int64_t panel) const;

  Panels panels_;
  int offset_;
  Tensor packed_;
  Tensor sums_;
  Tensor must_widen_;
};

}  // namespace infer::cpu
