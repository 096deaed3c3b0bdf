#pragma once

#include <functional>
#include <optional>

#include "backends/cpu/panels.h"
#include "backends/cpu/simd/twelve_bits.h"
#include "backends/cpu/threads.h"

namespace infer::cpu {

/// Panels of bfloat16 in three quarters of the bytes, with nothing lost. A product of a few rows
/// waits for its weights to arrive, and so takes three quarters of the time.
class CodedPanels {
 public:
  static constexpr int kBits = 12;
  using PanelWriter = std::function<void(int64_t panel, void* to)>;

  /// Nothing, unless the matrix is large, its panels are whole, and few of its elements stray.
  static std::optional<CodedPanels> encode(const Threads& threads, const Panels& panels,
                                           const PanelWriter& write);

  const void* data() const { return codes_.data(); }
  /// `first_row` and `depth` are multiples of `kRowsCodedTogether`.
  CodedRows rows(int64_t panel, int64_t first_row, int64_t depth) const;
  /// Any rows, as float32 in this thread's `widening_buffer`.
  const float* decoded(int64_t panel, int64_t first_row, int64_t depth) const;

 private:
  explicit CodedPanels(const Panels& panels);
  std::byte* codes_at(int64_t panel, int64_t row) const;

  Panels panels_;
  Tensor codes_;
  std::vector<float> scales_;
  std::vector<Stray> strays_;
  std::vector<size_t> first_strays_;  // Of each panel, and then their end.
};

}  // namespace infer::cpu
