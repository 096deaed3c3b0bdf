#include "backends/cpu/balance.h"

#include <cmath>

#include "core/hash.h"

namespace infer::cpu {

Balance::Balance(const Panels& panels)
    : panels_(panels),
      row_sizes_(panels.depth),
      column_sizes_(panels.padded_columns()),
      excesses_(column_sizes_.size()),
      spreads_(panels.count()) {}

std::optional<Balance> Balance::measure(const Threads& threads, const Panels& panels,
                                        const RowReader& read) {
  Balance balance(panels);
  balance.measure_rows(threads, read);
  // Times such sizes, every left row would be too small to pair, and would be done over.
  const auto is_tiny = [](float size) { return std::abs(size) < 0x1p-40F; };
  if (std::ranges::all_of(balance.row_sizes_, is_tiny)) return std::nullopt;
  threads.for_each(panels.count(), [&](int64_t panel, int) {
    balance.spreads_[panel] = measure_panel(
        balance.part(panel, 0, panels.depth, read(panel, 0, panels.depth)),
        &balance.column_sizes_[panel * panels.width], &balance.excesses_[panel * panels.width]);
  });
  int64_t even_panels = 0;
  for (const Spread& spread : balance.spreads_) {
    if (!spread.fits) return std::nullopt;
    if (!balance.is_even(spread)) continue;
    ++even_panels;
    balance.fewest_terms_ =
        std::max(balance.fewest_terms_, 2 * static_cast<float>(spread.ignored_terms));
  }
  return 2 * even_panels > panels.count() ? std::optional(std::move(balance)) : std::nullopt;
}

void Balance::measure_rows(const Threads& threads, const RowReader& read) {
  // Some hundreds of columns tell the size of a row well enough.
  const int64_t stride = ceil_div(panels_.columns, 256);
  threads.for_ranges(panels_.depth, panels_.width, [&](int64_t first, int64_t end, int) {
    int64_t columns = 0;
    for (int64_t panel = 0; panel < panels_.count(); panel += stride) {
      add_row_squares(part(panel, first, end - first, read(panel, first, end - first)),
                      &row_sizes_[first]);
      columns += panels_.columns_in(panel);
    }
    for (int64_t row = first; row < end; ++row) {
      const float size = size_of_squares(row_sizes_[row] / static_cast<float>(columns));
      row_sizes_[row] = random_bits(0, row) % 2 == 0 ? size : -size;
    }
  });
}

void Balance::apply(const Threads& threads, float* packed) const {
  threads.for_each(panels_.count(), [&](int64_t panel, int) {
    float* const elements = packed + panels_.offset_of(panel);
    balance_panel(part(panel, 0, panels_.depth, elements), elements);
  });
}

Tensor Balance::undone(const Tensor& packed) const {
  Tensor plain = packed.clone();
  float* next = plain.mutable_values<float>().data();
  for (int64_t panel = 0; panel < panels_.count(); ++panel) {
    const auto sizes =
        std::span(column_sizes_).subspan(panel * panels_.width, panels_.step_in(panel));
    for (const float row_size : row_sizes_) {
      for (const float column_size : sizes) {
        *next = *next * column_size * row_size;
        ++next;
      }
    }
  }
  return plain;
}

SizedPanel Balance::part(int64_t panel, int64_t first_row, int64_t depth,
                         const void* elements) const {
  return {elements,
          panels_.dtype,
          depth,
          panels_.step_in(panel),
          &row_sizes_[first_row],
          &column_sizes_[panel * panels_.width]};
}

}  // namespace infer::cpu
