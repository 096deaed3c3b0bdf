#include "backends/cpu/simd/block_gemm.h"

#include <array>

#include "backends/cpu/host_memory.h"
#include "backends/cpu/simd/gemm.h"
#define INFER_MULTIPLIES_BYTES
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/block_gemm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/result-inl.h"
#include "backends/cpu/simd/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

constexpr int kVectors = kBlockPanelVectors;
constexpr int kMostRows = kRegisters == 32 ? 6 : 3;
/// In words: far enough ahead to cover the time that memory takes.
constexpr int64_t kLookAhead = 1024;

/// Calls `visit(row, vector)` for each register of a tile.
template <int kRows, class Visit>
HWY_INLINE void for_tile(const Visit& visit) {
  INFER_UNROLL
  for (int r = 0; r < kRows; ++r) {
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) visit(r, v);
  }
}

/// One block of a panel. A panel of one vector shows it twice.
template <int kBits>
class Block {
 public:
  static constexpr int kLevelsInWord = 32 / kBits;

  HWY_INLINE Block(const BlockProduct& product, int64_t number)
      : words(product.block / kLevelsInWord),
        product_(product),
        number_(number),
        levels_(product.levels + number * words * product.step) {}

  HWY_INLINE Words word(int64_t row, int v) const {
    const std::int32_t* const at = levels_ + row * product_.step + column(v);
    if (v * kLanes % 16 == 0) prefetch_to_read(at + kLookAhead);
    return load_words(at);
  }
  HWY_INLINE Vector scale(int v) const { return look_up(product_.scales, v); }
  HWY_INLINE Vector zero(int v) const {
    return product_.zeros.data ? look_up(product_.zeros, v) : splat(1 << (kBits - 1));
  }
  static HWY_INLINE Vector level(Words word, int index) {
    const Words mask = hn::Set(kWords, (1 << kBits) - 1);
    return hn::ConvertTo(kFloats, hn::And(hn::ShiftRightSame(word, index * kBits), mask));
  }

  const int64_t words;

 private:
  HWY_INLINE int64_t column(int v) const { return v * (product_.step - kLanes); }

  HWY_INLINE Vector look_up(const BlockTable& table, int v) const {
    const int64_t at = number_ * product_.step + column(v);
    const int64_t size = table.dtype == DType::F32 ? 4 : 2;
    prefetch_to_read(static_cast<const char*>(table.data) + (at + kLookAhead / 2) * size);
    if (table.dtype == DType::F32) return load(static_cast<const float*>(table.data) + at);
    if (table.dtype == DType::F16) {
      return load_widened(static_cast<const hwy::float16_t*>(table.data) + at);
    }
    return load_widened(static_cast<const hwy::bfloat16_t*>(table.data) + at);
  }

  const BlockProduct& product_;
  int64_t number_;
  const std::int32_t* levels_;
};

template <int kRows>
using Rows = std::array<const float*, kRows>;

template <int kBits, int kRows>
HWY_INLINE void add_float_block(Registers<kRows, kVectors>& totals, const Block<kBits>& block,
                                const Rows<kRows>& left, int64_t start) {
  const Vector zeros[] = {block.zero(0), block.zero(1)};
  Vector sums[kRows][kVectors];
  for_tile<kRows>([&](int r, int v) HWY_ATTR { sums[r][v] = zero(); });
  for (int64_t row = 0; row < block.words; ++row) {
    const Words words[] = {block.word(row, 0), block.word(row, 1)};
    INFER_UNROLL
    for (int index = 0; index < block.kLevelsInWord; ++index, ++start) {
      for_tile<kRows>([&](int r, int v) HWY_ATTR {
        const Vector offset = hn::Sub(block.level(words[v], index), zeros[v]);
        sums[r][v] = hn::MulAdd(splat(left[r][start]), offset, sums[r][v]);
      });
    }
  }
  const Vector scales[] = {block.scale(0), block.scale(1)};
  for_tile<kRows>([&](int r, int v) HWY_ATTR {
    totals.at[r][v] = hn::MulAdd(sums[r][v], scales[v], totals.at[r][v]);
  });
}

/// Adds the products of two words of 4-bit levels with four words of bytes.
HWY_INLINE Words add_nibble_products(Words sums, Words first, Words second, const float* bytes) {
  const Words mask = hn::Set(kWords, 0x0F0F0F0F);
  const Words parts[] = {hn::And(first, mask), hn::And(hn::ShiftRight<4>(first), mask),
                         hn::And(second, mask), hn::And(hn::ShiftRight<4>(second), mask)};
  // Eight such products fit in 16 bits, so the instruction that could saturate does not.
  auto pairs = hn::Zero(kHalfWords);
  INFER_UNROLL
  for (int part = 0; part < 4; ++part) {
    const Words factor = splat_word(bytes + part);
    if constexpr (kHasByteProducts) {
      sums = add_products(sums, parts[part], factor);
    } else {
      pairs = hn::Add(pairs, pairs_of_products(parts[part], factor));
    }
  }
  if constexpr (kHasByteProducts) return sums;
  return hn::Add(sums, hn::WidenMulPairwiseAdd(kWords, pairs, hn::Set(kHalfWords, 1)));
}

/// `start` is where the block's bytes are in each row, and `summary` its scale and sum.
template <int kBits, int kRows>
HWY_INLINE void add_byte_block(Registers<kRows, kVectors>& totals, const Block<kBits>& block,
                               const Rows<kRows>& left, int64_t start, int64_t summary) {
  Words sums[kRows][kVectors];
  for_tile<kRows>([&](int r, int v) HWY_ATTR { sums[r][v] = hn::Zero(kWords); });
  for (int64_t row = 0; row < block.words; row += 2, start += 16 / kBits) {
    const Words first[] = {block.word(row, 0), block.word(row, 1)};
    const Words second[] = {block.word(row + 1, 0), block.word(row + 1, 1)};
    for_tile<kRows>([&](int r, int v) HWY_ATTR {
      const float* const bytes = left[r] + start;
      sums[r][v] = kBits == 4 ? add_nibble_products(sums[r][v], first[v], second[v], bytes)
                              : add_products(add_products(sums[r][v], first[v], splat_word(bytes)),
                                             second[v], splat_word(bytes + 1));
    });
  }
  const Vector zeros[] = {block.zero(0), block.zero(1)};
  const Vector scales[] = {block.scale(0), block.scale(1)};
  for_tile<kRows>([&](int r, int v) HWY_ATTR {
    const Vector sum =
        hn::NegMulAdd(zeros[v], splat(left[r][summary + 1]), hn::ConvertTo(kFloats, sums[r][v]));
    totals.at[r][v] = hn::MulAdd(sum, hn::Mul(scales[v], splat(left[r][summary])), totals.at[r][v]);
  });
}

/// Does `rows` rows, at most `kRows`. The spare registers repeat the last.
template <int kBits, bool kIsLeftQuantized, int kRows>
void multiply_tile(const BlockProduct& product, int64_t row, int64_t rows) {
  Rows<kRows> left;
  for (int r = 0; r < kRows; ++r) {
    left[r] = product.left + (row + std::min<int64_t>(r, rows - 1)) * product.left_step();
  }
  Registers<kRows, kVectors> totals{rows, product.columns};
  totals.transform([](Vector) HWY_ATTR { return zero(); });
  for (int64_t number = 0; number < product.blocks; ++number) {
    const Block<kBits> block(product, number);
    if constexpr (kIsLeftQuantized) {
      const int64_t words = product.block / 4;
      add_byte_block<kBits, kRows>(totals, block, left, number * words,
                                   product.blocks * words + 2 * number);
    } else {
      add_float_block<kBits, kRows>(totals, block, left, number * product.block);
    }
  }
  row += product.first_row;
  if (product.columns > kLanes) return totals.finish(product.result, row, product.first_column);
  Registers<kRows, 1> narrow{rows, product.columns};
  INFER_UNROLL
  for (int r = 0; r < kRows; ++r) narrow.at[r][0] = totals.at[r][0];
  narrow.finish(product.result, row, product.first_column);
}

template <int kBits, bool kIsLeftQuantized>
void multiply_in_registers(const BlockProduct& product) {
  prefetch_operands(product.result, product.first_column, product.columns);
  for (int64_t row = 0; row < product.rows; row += kMostRows) {
    const int64_t rows = std::min<int64_t>(kMostRows, product.rows - row);
    (rows == 1 ? multiply_tile<kBits, kIsLeftQuantized, 1>
     : rows <= kMostRows / 2
         ? multiply_tile<kBits, kIsLeftQuantized, kMostRows / 2>
         : multiply_tile<kBits, kIsLeftQuantized, kMostRows>)(product, row, rows);
  }
}

/// For many rows of floats, it is cheaper to decode a cache-sized piece of the panel once.
template <int kBits>
void multiply_decoded(const BlockProduct& product) {
  constexpr int64_t kDepth = 256;
  const int64_t blocks_in_piece = ceil_div(kDepth, product.block);
  float* const piece = widening_buffer(blocks_in_piece * product.block * product.step);
  std::array<int64_t, kMostBlockRows> offsets;
  for (int64_t row = 0; row < product.rows; ++row) offsets[row] = row * product.left_step();
  for (int64_t first = 0; first < product.blocks; first += blocks_in_piece) {
    const int64_t end = std::min(product.blocks, first + blocks_in_piece);
    for (int64_t number = first; number < end; ++number) {
      const Block<kBits> block(product, number);
      for (int v = 0; v * kLanes < product.step; ++v) {
        float* to = piece + (number - first) * product.block * product.step + v * kLanes;
        const Vector zeros = block.zero(v);
        const Vector scales = block.scale(v);
        for (int64_t row = 0; row < block.words; ++row) {
          const Words word = block.word(row, v);
          INFER_UNROLL
          for (int index = 0; index < block.kLevelsInWord; ++index, to += product.step) {
            store(hn::Mul(hn::Sub(block.level(word, index), zeros), scales), to);
          }
        }
      }
    }
    const Segment part{first * product.block, (end - first) * product.block};
    Result result = product.result;
    if (end < product.blocks) result.epilogue = nullptr;
    cpu::multiply_panel({.left = product.left,
                         .row_offsets = offsets.data(),
                         .rows = product.rows,
                         .segments = {&part, 1},
                         .panel = piece,
                         .panel_step = product.step,
                         .columns = product.columns,
                         .result = result,
                         .first_row = product.first_row,
                         .first_column = product.first_column,
                         .accumulates = first > 0});
  }
}

template <int kBits>
void multiply_levels(const BlockProduct& product) {
  if (product.is_left_quantized) return multiply_in_registers<kBits, true>(product);
  product.rows > kMostRows ? multiply_decoded<kBits>(product)
                           : multiply_in_registers<kBits, false>(product);
}

void multiply_blocks(const BlockProduct& product) {
  product.bits == 4 ? multiply_levels<4>(product) : multiply_levels<8>(product);
}

void quantize_blocks(const float* row, int bits, int64_t block, int64_t blocks, float* to) {
  const hn::Rebind<std::int8_t, Floats> narrow;
  auto* const bytes = reinterpret_cast<std::int8_t*>(to);
  float* summary = to + blocks * block / 4;
  for (int64_t start = 0; start < blocks * block; start += block) {
    Vector largest = splat(127 * std::numeric_limits<float>::min());
    for (int64_t at = start; at < start + block; at += kLanes) {
      largest = hn::Max(hn::Abs(load(row + at)), largest);
    }
    const float scale = hn::ReduceMax(kFloats, largest) / 127;
    // The sum is of floats, so it keeps a NaN, and makes one of an infinity.
    Vector sums = zero();
    for (int64_t at = start; at < start + block; at += kLanes) {
      const Vector levels = hn::Round(hn::Mul(load(row + at), splat(1 / scale)));
      sums = hn::Add(sums, levels);
      hn::StoreU(hn::DemoteTo(narrow, hn::ConvertInRangeTo(kWords, levels)), narrow, bytes + at);
    }
    *summary++ = scale;
    *summary++ = hn::ReduceSum(kFloats, sums);
  }
  if (bits == 8) return;
  // A word's low nibbles are its even levels, and its high nibbles the odd ones.
  const hn::Full128<std::int8_t> sixteen;
  const auto order =
      hn::Dup128VecFromValues(sixteen, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15);
  for (int64_t at = 0; at < blocks * block; at += 16) {
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(sixteen, bytes + at), order), sixteen, bytes + at);
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, multiply_blocks, (const BlockProduct& product), (product))
INFER_DISPATCH(void, quantize_blocks,
               (const float* row, int bits, int64_t block, int64_t blocks, float* to),
               (row, bits, block, blocks, to))

}  // namespace infer::cpu
#endif
