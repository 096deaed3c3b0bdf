#include "backends/cpu/packed_bytes.h"

#include <bit>
#include <tuple>

namespace infer::cpu {

using std::uint32_t;
using std::uint8_t;

constexpr uint32_t kEachByte = 0x01010101;

template <class Visit>
void PackedBytes::for_each_word(const Tensor& matrix, int64_t panel, const Visit& visit) const {
  const Shape& strides = matrix.strides();
  const RowWalk rows({matrix.shape().begin(), matrix.shape().end() - 1},
                     {{strides.begin(), strides.end() - 1}});
  Shape offsets(panels_.depth * kBytesInWord);
  rows.list_offsets(0, offsets);
  const int64_t step = strides.back();
  const int64_t first = panel * panels_.width;
  const int64_t columns = panels_.columns_in(panel);
  auto* words = static_cast<uint32_t*>(packed_.mutable_data()) + panels_.offset_of(panel);
  for (auto row = offsets.begin(); row != offsets.end();
       row += kBytesInWord, words += panels_.step_in(panel)) {
    const std::array own{row[0], row[1], row[2], row[3]};
    uint8_t* plain = static_cast<uint8_t*>(matrix.mutable_data()) + first * step;
    for (int64_t at = 0; at < columns; ++at, plain += step) {
      visit(std::tie(plain[own[0]], plain[own[1]], plain[own[2]], plain[own[3]]), words[at],
            first + at);
    }
  }
}

PackedBytes::PackedBytes(const Tensor& matrix, const Threads& threads)
    : panels_(matrix.size() / matrix.shape().back() / kBytesInWord, matrix.shape().back(),
              DType::I32),
      offset_(matrix.dtype() == DType::U8 ? 128 : 0),
      packed_(Tensor::zeros(DType::I32, {panels_.floats()})),
      sums_(Tensor::zeros(DType::U32, {panels_.columns})) {
  const auto pack = [flip = offset_ * kEachByte, sums = sums_.mutable_values<uint32_t>().data()](
                        auto plain, uint32_t& word, int64_t column) {
    const auto& [a, b, c, d] = plain;
    const uint32_t bytes = word = (a | b << 8 | c << 16 | uint32_t{d} << 24) ^ flip;
    // Adds the four as unsigned numbers, two at a time, and takes the difference off.
    const uint32_t raised = bytes ^ 128 * kEachByte;
    const uint32_t pairs = (raised & 0x00FF00FF) + (raised >> 8 & 0x00FF00FF);
    sums[column] += (pairs & 0xFFFF) + (pairs >> 16) - kBytesInWord * 128;
  };
  threads.for_each(panels_.count(),
                   [&](int64_t panel, int) { for_each_word(matrix, panel, pack); });
}

bool PackedBytes::can_serve(const IntegerProduct& op, Inputs inputs) {
  const auto* conv = op.core.as<Conv>();
  const Value right = inputs[1];
  const int column_axis = conv ? 0 : -1;
  const bool is_one_matrix =
      conv ? conv->groups == 1 : product(right.shape()) == right.size(-2) * right.size(-1);
  return is_one_matrix && right.constant() && inputs[3].constant() && !right.fact().is_empty() &&
         !inputs[0].fact().is_empty() && product(inputs[2].shape()) == 1 &&
         product(inputs[3].shape()) == inputs[3].size(column_axis);
}

void PackedBytes::restore(const Tensor& values) const {
  for (int64_t panel = 0; panel < panels_.count(); ++panel) {
    for_each_word(values, panel, [&](auto plain, uint32_t word, int64_t) {
      plain = std::tuple_cat(
          std::bit_cast<std::array<uint8_t, kBytesInWord>>(word ^ offset_ * kEachByte));
    });
  }
}

}  // namespace infer::cpu
