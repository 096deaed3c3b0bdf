#include "backends/cpu/packed_bytes.h"

namespace infer::cpu {

using std::uint8_t;

template <class Visit>
void PackedBytes::for_each_byte(const Tensor& matrix, int64_t panel, const Visit& visit) const {
  const Shape& strides = matrix.strides();
  const RowWalk rows({matrix.shape().begin(), matrix.shape().end() - 1},
                     {{strides.begin(), strides.end() - 1}});
  Shape offsets(panels_.depth * kBytesInWord);
  rows.list_offsets(0, offsets);
  const int64_t step = strides.back();
  const int64_t first = panel * panels_.width;
  const int64_t columns = panels_.columns_in(panel);
  for (int64_t row = 0; row < std::ssize(offsets); ++row) {
    uint8_t* const plain = static_cast<uint8_t*>(matrix.mutable_data()) + offsets[row];
    const int64_t word = panels_.offset_of(panel) + row / kBytesInWord * panels_.step_in(panel);
    uint8_t* const stored =
        static_cast<uint8_t*>(packed_.mutable_data()) + word * kBytesInWord + row % kBytesInWord;
    for (int64_t at = 0; at < columns; ++at) {
      visit(plain[(first + at) * step], stored[at * kBytesInWord], first + at);
    }
  }
}

PackedBytes::PackedBytes(const Tensor& matrix, const Threads& threads)
    : panels_(matrix.size() / matrix.shape().back() / kBytesInWord, matrix.shape().back(),
              DType::I32),
      offset_(matrix.dtype() == DType::U8 ? 128 : 0),
      packed_(Tensor::zeros(DType::I32, {panels_.floats()})),
      sums_(Tensor::zeros(DType::U32, {panels_.columns})) {
  const auto pack = [offset = offset_, sums = sums_.mutable_values<std::uint32_t>().data()](
                        uint8_t plain, uint8_t& stored, int64_t column) {
    stored = plain - offset;
    sums[column] += static_cast<std::int8_t>(plain - offset);
  };
  threads.for_each(panels_.count(),
                   [&](int64_t panel, int) { for_each_byte(matrix, panel, pack); });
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
    for_each_byte(values, panel,
                  [&](uint8_t& plain, uint8_t stored, int64_t) { plain = stored + offset_; });
  }
}

}  // namespace infer::cpu
