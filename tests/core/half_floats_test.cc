#include "core/half_floats.h"

#include <cmath>
#include <numeric>

#include "core/minifloat.h"
#include "core/weight.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

/// Every finite number of a 16-bit type, from the plain decoder.
Tensor every_finite(DType dtype) {
  std::vector<float> numbers;
  for (std::uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const auto number = static_cast<float>(decode_minifloat(dtype, bits));
    if (std::isfinite(number)) numbers.push_back(number);
  }
  return Tensor::copy(numbers, {1, std::ssize(numbers)});
}

TEST(HalfFloats, WidenAsThePlainDecoderDoes) {
  std::vector<std::uint16_t> codes(0x10000);
  std::iota(codes.begin(), codes.end(), 0);
  for (const DType dtype : {DType::BF16, DType::F16}) {
    const Tensor narrow = Tensor::borrow(codes.data(), dtype, {std::ssize(codes)});
    EXPECT_TRUE(
        is_close(narrow.cast(DType::F32), narrow.cast(DType::F64).cast(DType::F32), kExact));
  }
}

TEST(HalfFloats, HoldAMatrixOnlyIfEveryNumberFits) {
  for (const DType dtype : {DType::BF16, DType::F16}) {
    const Tensor numbers = every_finite(dtype);
    const Constant narrowed = Constant::of(numbers);
    EXPECT_EQ(narrowed.weight->dtype(), dtype);
    EXPECT_TRUE(have_same_bits(narrowed.values(), numbers));
    for (const float misfit : {1.0001F, 3e-8F, 65537.0F}) {
      EXPECT_EQ(Constant::of(with_element(numbers, -1, misfit)).weight->dtype(), DType::F32);
    }
  }
}

}  // namespace
}  // namespace infer::test
