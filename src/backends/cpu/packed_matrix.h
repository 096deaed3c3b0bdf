#pragma once

#include <mutex>

#include "backends/cpu/balance.h"
#include "backends/cpu/coded_panels.h"
#include "backends/cpu/strided_copy.h"
#include "core/permutation.h"
#include "core/weight.h"

namespace infer::cpu {

/// Packs matrices of one shape and strides. The last axis is the columns, and all the others
/// together are the rows.
class Packer {
 public:
  Packer(const Shape& shape, const Shape& strides, DType dtype = DType::F32,
         int64_t width = panel_width());

  const Panels& panels() const { return panels_; }
  /// On its own.
  void write_panel(int64_t panel, void* to, const void* matrix) const;
  /// To its place among all the panels.
  void pack_panel(int64_t panel, void* packed, const void* matrix) const;
  /// On this thread.
  void pack(void* packed, const void* matrix) const;
  void pack(const Threads& threads, void* packed, const void* matrix) const;

 private:
  Panels panels_;
  int64_t column_stride_;
  StridedCopy full_panel_;
  StridedCopy last_panel_;
};

/// The constant with its axes in this order, as a view that does not depend on its rank.
Constant as_matrix(Constant constant, const Permutation& order);
/// Gives a convolution's filters a row for each element that a channels-last window reads.
Permutation filter_order(int rank);

struct Packing {
  /// The widest panels that lie each within one of the groups of these columns.
  static Packing in_groups(int64_t columns, int64_t groups);

  int64_t width = panel_width();
  int64_t groups = 1;
  /// Whether only a `Gemm` that is given the matrix itself will read it. It may then be balanced,
  /// or coded.
  bool is_for_gemm = false;
};

/// A weight in panels.
class PackedMatrix final : public WeightForm {
 public:
  PackedMatrix(const Tensor& matrix, const Threads& threads, Packing packing = {});

  /// The constant, packed, with its axes in this order.
  static std::shared_ptr<const PackedMatrix> of(const Constant& constant, const Permutation& order,
                                                const Threads& threads, Packing packing = {});
  static std::shared_ptr<const PackedMatrix> of_filters(const Constant& filters,
                                                        const Threads& threads,
                                                        Packing packing = {});

  const Panels& panels() const { return panels_; }
  const void* data() const { return coded_ ? coded_->data() : packed_.data(); }
  /// Null unless its elements are coded.
  const CodedPanels* coded() const { return coded_ ? &*coded_ : nullptr; }
  /// Whether its elements are all whole numbers. Sums of such are expected to be exact, so they get
  /// no method that rounds on the way.
  bool is_whole() const { return is_whole_; }
  /// Whether its `balance` has been applied to the elements, as only float32 ones allow.
  bool is_balanced() const { return is_balanced_; }
  /// Null if it should not be paired. Any thread may be the first to ask, and so measure it.
  const Balance* balance(const Threads& threads) const;
  bool is_lossless() const override { return true; }
  void restore(const Tensor& values) const override;

 private:
  /// Some rows of a panel, of the type that `panels` gives.
  const void* read(int64_t panel, int64_t first_row, int64_t depth) const;
  bool holds_whole_numbers() const;

  Panels panels_;
  Tensor packed_;
  std::optional<CodedPanels> coded_;  // In place of that.
  bool is_whole_ = false;
  bool is_balanced_ = false;
  mutable std::mutex balance_mutex_;
  mutable bool is_to_be_measured_ = false;
  mutable std::optional<Balance> balance_;
};

}  // namespace infer::cpu
