// Vectors of 32-bit words, each of which may hold four bytes to be multiplied and summed.
#if defined(INFER_SIMD_WORDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_SIMD_WORDS_INL_H
#undef INFER_SIMD_WORDS_INL_H
#else
#define INFER_SIMD_WORDS_INL_H
#endif

#include <cstring>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {

using Words = hn::Vec<hn::RebindToSigned<Floats>>;
inline constexpr hn::RebindToSigned<Floats> kWords;
inline constexpr hn::Repartition<std::uint8_t, Floats> kUnsignedBytes;
inline constexpr hn::Repartition<std::int8_t, Floats> kSignedBytes;

HWY_INLINE Words load_words(const void* from) {
  return hn::BitCast(kWords, hn::LoadU(kUnsignedBytes, static_cast<const std::uint8_t*>(from)));
}

HWY_INLINE Words splat_word(const void* from) {
  std::int32_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return hn::Set(kWords, word);
}

/// Adds to each sum the four products of its word's bytes. It is exact on every instruction set:
/// where there is no instruction for it, the bytes are widened to 16 bits first.
HWY_INLINE Words add_products(Words sums, Words unsigned_bytes, Words signed_bytes) {
  return hn::SumOfMulQuadAccumulate(kWords, hn::BitCast(kUnsignedBytes, unsigned_bytes),
                                    hn::BitCast(kSignedBytes, signed_bytes), sums);
}

inline constexpr bool kHasByteProducts = !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX3_DL;
/// Whether this instruction set has only one that adds two products of bytes in 16 bits. That takes
/// half as long as widening, and saturates.
inline constexpr bool kHasPairsOfBytes = !kHasByteProducts && HWY_TARGET <= HWY_AVX2;
inline constexpr hn::Repartition<std::int16_t, Floats> kHalfWords;

HWY_INLINE auto pairs_of_products(Words unsigned_bytes, Words signed_bytes) {
  return hn::SatWidenMulPairwiseAdd(kHalfWords, hn::BitCast(kUnsignedBytes, unsigned_bytes),
                                    hn::BitCast(kSignedBytes, signed_bytes));
}

/// Whether any unsigned bytes would saturate a pair of products with these.
HWY_INLINE bool may_saturate(Words signed_bytes) {
  const auto extremes = pairs_of_products(hn::Set(kWords, -1), signed_bytes);
  return !hn::AllTrue(kHalfWords,
                      hn::Lt(hn::SaturatedAbs(extremes), hn::Set(kHalfWords, INT16_MAX)));
}

/// As `add_products`, for signed bytes that cannot saturate.
HWY_INLINE Words add_small_products(Words sums, Words unsigned_bytes, Words signed_bytes) {
  return hn::Add(sums,
                 hn::WidenMulPairwiseAdd(kWords, pairs_of_products(unsigned_bytes, signed_bytes),
                                         hn::Set(kHalfWords, 1)));
}

}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
