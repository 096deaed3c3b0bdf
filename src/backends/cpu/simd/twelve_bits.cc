#include "backends/cpu/simd/twelve_bits.h"

#include <array>
#include <bit>
#include <cmath>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/twelve_bits.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

using std::uint32_t;
using Bits = hn::Vec<hn::RebindToUnsigned<Floats>>;
constexpr hn::RebindToUnsigned<Floats> kBits;

// A code is a bfloat16 whose exponent is below 16, so that four of its bits are zero. Eight vectors
// of codes make four of pairs, and the fourth of those is spread over the gaps in the other three.
constexpr int kWidth = kMostVectors * kLanes;
constexpr int kRunRows = 8 / kMostVectors;
constexpr int kRunWords = 3 * kLanes;
/// Decoding leaves too few loads in flight for the processor to fetch ahead by itself.
constexpr int kWordsAhead = 2048;
constexpr uint32_t kCode = 0x87FF0000;
constexpr uint32_t kGap = 0x78007800;

HWY_INLINE Bits only(Bits bits, uint32_t mask) { return hn::And(bits, hn::Set(kBits, mask)); }
HWY_INLINE Vector as_code(Bits bits) { return hn::BitCast(kFloats, only(bits, kCode)); }

/// Calls `visit(row, vector, elements)` for the rows of one run.
template <class Visit>
HWY_INLINE void decode_run(const uint32_t* words, const float* scales, const Visit& visit) {
  const auto word = [&](int i) HWY_ATTR { return hn::LoadU(kBits, words + i * kLanes); };
  const Bits low =
      hn::Or(hn::ShiftRight<11>(only(word(0), kGap)), hn::ShiftRight<7>(only(word(1), kGap)));
  const Bits fourth = hn::Or3(low, hn::ShiftRight<4>(only(word(2), 0x70007000)),
                              hn::ShiftLeft<4>(only(word(2), 0x08000800)));
  INFER_UNROLL
  for (int i = 0; i < 8; ++i) {
    const Bits pair = i < 6 ? word(i / 2) : fourth;
    const Vector code = as_code(i % 2 == 0 ? pair : hn::ShiftLeft<16>(pair));
    visit(i / kMostVectors, i % kMostVectors,
          hn::Mul(code, load(scales + i % kMostVectors * kLanes)));
  }
}

HWY_INLINE void store_run(const Bits (&codes)[8], uint32_t* words) {
  const auto pair = [&](int i) HWY_ATTR {
    return hn::Or(codes[2 * i], hn::ShiftRight<16>(codes[2 * i + 1]));
  };
  const Bits gaps[3] = {hn::ShiftLeft<11>(pair(3)), hn::ShiftLeft<7>(pair(3)),
                        hn::Or(only(hn::ShiftLeft<4>(pair(3)), 0x70007000),
                               only(hn::ShiftRight<4>(pair(3)), 0x08000800))};
  for (int i = 0; i < 3; ++i) {
    hn::StoreU(hn::Or(pair(i), only(gaps[i], kGap)), kBits, words + i * kLanes);
  }
}

std::vector<Stray> encode_panel(const void* panel, int64_t depth, void* codes, float* scales) {
  const auto* elements = static_cast<const hwy::bfloat16_t*>(panel);
  Vector inverses[kMostVectors];
  for (int v = 0; v < kMostVectors; ++v) {
    Bits largest = hn::Set(kBits, 16 << 23);
    for (int64_t at = int64_t{v} * kLanes; at < depth * kWidth; at += kWidth) {
      largest = hn::Max(largest, only(hn::BitCast(kBits, load_widened(elements + at)), 0x7F800000));
    }
    // The power of two that takes an exponent of 15 to that one, as far as its inverse is normal.
    const Bits exponent =
        hn::Min(hn::Add(largest, hn::Set(kBits, (127 - 15) << 23)), hn::Set(kBits, 253 << 23));
    store(hn::BitCast(kFloats, exponent), scales + v * kLanes);
    inverses[v] = hn::Div(splat(1), load(scales + v * kLanes));
  }

  std::vector<Stray> strays;
  auto* words = static_cast<uint32_t*>(codes);
  for (int32_t row = 0; row < depth; row += kRunRows, words += kRunWords) {
    Bits run[8];
    INFER_UNROLL
    for (int i = 0; i < 8; ++i, elements += kLanes) {
      const int column = i % kMostVectors * kLanes;
      const Vector x = load_widened(elements);
      const Vector code = as_code(hn::BitCast(kBits, hn::Mul(x, inverses[i % kMostVectors])));
      const auto fits =
          hn::Eq(hn::BitCast(kBits, hn::Mul(code, load(scales + column))), hn::BitCast(kBits, x));
      run[i] = hn::IfThenElseZero(fits, hn::BitCast(kBits, code));
      for (uint64_t lanes = hn::BitsFromMask(kBits, hn::Not(fits)); lanes != 0;
           lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        strays.push_back({row + i / kMostVectors, column + lane, hwy::F32FromBF16(elements[lane])});
      }
    }
    store_run(run, words);
  }
  return strays;
}

void decode_rows(const CodedRows& rows, float* to) {
  const auto* words = static_cast<const uint32_t*>(rows.codes);
  for (int64_t row = 0, depth = rows.depth; row < depth; row += kRunRows, words += kRunWords) {
    decode_run(words, rows.scales, [&](int r, int v, Vector x) HWY_ATTR {
      store(x, to + (row + r) * kWidth + v * kLanes);
    });
  }
  for (const auto& [row, column, value] : rows.strays) {
    to[(row - rows.first_row) * kWidth + column] = value;
  }
}

template <int kRows>
void multiply_rows(const PanelProduct& product, const CodedRows& right) {
  Registers<kRows, kMostVectors> sums{kRows, kWidth};
  sums.transform([](Vector) HWY_ATTR { return zero(); });
  const float* left[kRows];
  for (int r = 0; r < kRows; ++r) {
    left[r] = product.left + product.row_offsets[r] + product.segments[0].offset;
  }
  const auto take = [&](int64_t k, int v, Vector x) HWY_ATTR {
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) sums.at[r][v] = hn::MulAdd(splat(left[r][k]), x, sums.at[r][v]);
  };
  prefetch_operands(product.result, product.first_column, kWidth);
  // What the next panel needs at once.
  prefetch_columns(right.scales + kWidth, kWidth);
  prefetch_columns(right.strays.data() + right.strays.size(), kWidth);
  const auto* words = static_cast<const uint32_t*>(right.codes);
  for (int64_t k = 0; k < right.depth; k += kRunRows, words += kRunWords) {
    for (int line = 0; line < kRunWords; line += 16) {
      __builtin_prefetch(words + kWordsAhead + line, 0, 2);
    }
    decode_run(words, right.scales,
               [&](int row, int v, Vector x) HWY_ATTR { take(k + row, v, x); });
  }
  for (const auto& [row, column, value] : right.strays) {
    INFER_UNROLL
    for (int v = 0; v < kMostVectors; ++v) {
      const auto is_its = hn::Eq(hn::Iota(kFloats, v * kLanes), splat(static_cast<float>(column)));
      take(row - right.first_row, v, hn::IfThenElseZero(is_its, splat(value)));
    }
  }
  add_earlier_sums(sums, product, 0);
  sums.finish(product.result, product.first_row, product.first_column);
}

bool multiply_codes(const PanelProduct& product, const CodedRows& right) {
  for (const int64_t offset : std::span(product.row_offsets, product.rows)) {
    const float* const left = product.left + offset + product.segments[0].offset;
    const auto meets_infinity = [&](const Stray& stray) {
      return std::isinf(left[stray.row - right.first_row]);
    };
    if (std::ranges::any_of(right.strays, meets_infinity)) return false;
  }
  constexpr std::array kByRows{multiply_rows<1>, multiply_rows<2>, multiply_rows<3>,
                               multiply_rows<kMostRowsForCodes>};
  kByRows[product.rows - 1](product, right);
  return true;
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(std::vector<Stray>, encode_panel,
               (const void* panel, int64_t depth, void* codes, float* scales),
               (panel, depth, codes, scales))
INFER_DISPATCH(void, decode_rows, (const CodedRows& rows, float* to), (rows, to))
INFER_DISPATCH(bool, multiply_codes, (const PanelProduct& product, const CodedRows& right),
               (product, right))

}  // namespace infer::cpu
#endif
