#pragma once

#include <vector>

#include "backends/cpu/simd/gemm.h"

// Whole panels of bfloat16 in twelve bits an element: the sign, the digits, and four bits of
// exponent, counted down from the largest in the column.
namespace infer::cpu {

/// Rows are coded together, in runs that divide this.
constexpr int kRowsCodedTogether = 4;

/// An element that is too small for its column. Its code is zero.
struct Stray {
  std::int32_t row;
  std::int32_t column;
  float value;
};

/// Writes the codes of a panel of bfloat16, and a scale for each column. Returns the strays, by
/// row.
std::vector<Stray> encode_panel(const void* panel, int64_t depth, void* codes, float* scales);

/// Some rows of a coded panel.
struct CodedRows {
  const void* codes;
  const float* scales;
  int64_t first_row;
  int64_t depth;
  std::span<const Stray> strays;
};

void decode_rows(const CodedRows& rows, float* to);

/// As many left rows as leave registers to decode in.
constexpr int kMostRowsForCodes = 4;
/// `multiply_panel`, for such rows in one segment.
/// Returns false, having done nothing, if a stray meets an infinity, which its code would make NaN.
bool multiply_codes(const PanelProduct& product, const CodedRows& right);

}  // namespace infer::cpu
