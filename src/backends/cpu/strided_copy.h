#pragma once

#include "backends/cpu/threads.h"
#include "core/strided.h"

namespace infer::cpu {

/// A copy between two strided arrays of one shape, planned once. The target's strides should
/// descend. If the two are dense along different axes, it transposes in registers.
class StridedCopy {
 public:
  StridedCopy(DType dtype, const Shape& shape, const Shape& to_strides, const Shape& from_strides);

  /// On this thread.
  void run(void* to, const void* from) const { run_items(0, items_, to, from); }
  void run(const Threads& threads, void* to, const void* from) const;

 private:
  void run_items(int64_t first, int64_t last, void* to, const void* from) const;
  /// Whether the items are rows so short that those of a plane are better copied together.
  bool has_short_rows() const;
  void run_planes(int64_t first, int64_t last, void* to, const void* from) const;

  /// The source's dense axis, when it is not the target's.
  struct Crossing {
    int64_t length = 0;
    int64_t to_step = 0;
  };

  DType dtype_;
  Crossing crossing_;
  RowWalk walk_;  // Over all the other axes.
  // An item is a piece of a row or, when transposing, a strip of the plane that a row spans.
  int64_t piece_length_;
  int64_t pieces_;
  int64_t items_;
};

}  // namespace infer::cpu
