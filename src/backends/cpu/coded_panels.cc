#include "backends/cpu/coded_panels.h"

#include <atomic>

#include "backends/cpu/host_memory.h"

namespace infer::cpu {

CodedPanels::CodedPanels(const Panels& panels)
    : panels_(panels),
      codes_(Tensor::uninitialized(DType::U8, {panels.floats() / 8 * kBits})),
      scales_(panels.columns),
      first_strays_{0} {}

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
  std::vector<std::vector<Stray>> strays(panels.count());
  threads.for_each(panels.count(), [&](int64_t panel, int) {
    if (allowance < 0) return;
    void* const plain = widening_buffer(panels.depth * panels.width / 2);
    write(panel, plain);
    strays[panel] = encode_panel(plain, panels.depth, coded.codes_at(panel, 0),
                                 &coded.scales_[panel * panels.width]);
    allowance -= std::ssize(strays[panel]);
  });
  if (allowance < 0) return std::nullopt;
  for (const std::vector<Stray>& own : strays) {
    coded.strays_.insert(coded.strays_.end(), own.begin(), own.end());
    coded.first_strays_.push_back(coded.strays_.size());
  }
  return coded;
}

std::byte* CodedPanels::codes_at(int64_t panel, int64_t row) const {
  return static_cast<std::byte*>(codes_.mutable_data()) +
         (panels_.offset_of(panel) + row * panels_.width) * kBits / 8;
}

CodedRows CodedPanels::rows(int64_t panel, int64_t first_row, int64_t depth) const {
  const std::span own(strays_.begin() + first_strays_[panel],
                      strays_.begin() + first_strays_[panel + 1]);
  const auto from = [&](int64_t row) {
    if (row == 0 || row == panels_.depth) return row == 0 ? own.begin() : own.end();
    return std::ranges::lower_bound(own, row, {}, &Stray::row);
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
