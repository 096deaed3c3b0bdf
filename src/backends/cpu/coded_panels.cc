#include "backends/cpu/coded_panels.h"

#include <atomic>

#include "backends/cpu/host_memory.h"

namespace infer::cpu {

CodedPanels::CodedPanels(const Panels& panels)
    : panels_(panels),
      codes_(Tensor::uninitialized(DType::U8, {panels.floats() / 8 * kBits})),
      scales_(panels.columns),
      strays_(panels.count()) {}

std::optional<CodedPanels> CodedPanels::encode(const Threads& threads, const Panels& panels,
                                               const PanelWriter& write) {
  constexpr int64_t kFewestElements = 1 << 16;
  constexpr int64_t kDeepest = 1 << 16;  // A panel passes through a thread's buffer.
  if (panels.dtype != DType::BF16 || panels.floats() < kFewestElements || panels.depth > kDeepest ||
      panels.depth % kRowsCodedTogether != 0 || panels.columns % panels.width != 0) {
    return std::nullopt;
  }
  CodedPanels coded(panels);
  // A stray costs as much as some hundred codes.
  std::atomic<int64_t> allowance = panels.floats() / 512;
  threads.for_each(panels.count(), [&](int64_t panel, int) {
    if (allowance < 0) return;
    void* const plain = widening_buffer(panels.depth * panels.width / 2);
    write(panel, plain);
    coded.strays_[panel] = encode_panel(plain, panels.depth, coded.codes_at(panel, 0),
                                        &coded.scales_[panel * panels.width]);
    allowance -= std::ssize(coded.strays_[panel]);
  });
  return allowance < 0 ? std::nullopt : std::optional(std::move(coded));
}

std::byte* CodedPanels::codes_at(int64_t panel, int64_t row) const {
  return static_cast<std::byte*>(codes_.mutable_data()) +
         (panels_.offset_of(panel) + row * panels_.width) * kBits / 8;
}

CodedRows CodedPanels::rows(int64_t panel, int64_t first_row, int64_t depth) const {
  const auto from = [&](int64_t row) {
    return std::ranges::lower_bound(strays_[panel], row, {}, &Stray::row);
  };
  return {codes_at(panel, first_row),
          &scales_[panel * panels_.width],
          first_row,
          depth,
          {from(first_row), from(first_row + depth)}};
}

const float* CodedPanels::decoded(int64_t panel, int64_t first_row, int64_t depth) const {
  const int64_t before = first_row % kRowsCodedTogether;
  const CodedRows whole =
      rows(panel, first_row - before, round_up(before + depth, kRowsCodedTogether));
  float* const floats = widening_buffer(whole.depth * panels_.width);
  decode_rows(whole, floats);
  return floats + before * panels_.width;
}

}  // namespace infer::cpu
