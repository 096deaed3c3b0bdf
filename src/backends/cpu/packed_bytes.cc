#include "backends/cpu/packed_bytes.h"

#include "backends/cpu/simd/byte_gemm.h"

namespace infer::cpu {

Tensor PackedBytes::plain_part(const Tensor& matrix, int64_t panel) const {
  const Tensor part =
      matrix.slice(matrix.rank() - 1, panel * panels_.width, panels_.columns_in(panel));
  Shape shape = part.shape();
  Shape strides = part.strides();
  shape.push_back(kBytesInWord);
  strides.push_back(strides[part.rank() - 2]);
  shape[part.rank() - 2] /= kBytesInWord;
  strides[part.rank() - 2] *= kBytesInWord;
  return part.view(shape, strides);
}

Shape PackedBytes::stored_strides(Shape shape, int64_t panel) const {
  shape[shape.size() - 2] = panels_.step_in(panel);
  return row_major_strides(shape);
}

PackedBytes::PackedBytes(const Tensor& matrix, const Threads& threads)
    : panels_(matrix.size() / matrix.shape().back() / kBytesInWord, matrix.shape().back(),
              DType::I32),
      offset_(matrix.dtype() == DType::U8 ? 128 : 0),
      packed_(Tensor::uninitialized(DType::I32, {panels_.floats()})),
      sums_(Tensor::uninitialized(DType::I32, {panels_.padded_columns()})),
      must_widen_(Tensor::uninitialized(DType::Bool, {panels_.floats() / panels_.lanes})) {
  threads.for_each(panels_.count(), [&](int64_t panel, int) {
    const int64_t step = panels_.step_in(panel);
    std::int32_t* const words = &packed_.mutable_values<std::int32_t>()[panels_.offset_of(panel)];
    if (step > panels_.columns_in(panel)) std::fill_n(words, panels_.depth * step, 0);
    const Tensor plain = plain_part(matrix, panel);
    StridedCopy(DType::U8, plain.shape(), stored_strides(plain.shape(), panel), plain.strides())
        .run(words, plain.data());
    lower_and_sum_bytes(
        words, panels_.depth, step, offset_,
        &sums_.mutable_values<std::int32_t>()[panel * panels_.width],
        &must_widen_.mutable_values<bool>()[panels_.offset_of(panel) / panels_.lanes]);
  });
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
  const Tensor words = packed_.clone();
  for (std::int32_t& word : words.mutable_values<std::int32_t>()) {
    word ^= static_cast<std::int32_t>(offset_ * 0x01010101U);
  }
  for (int64_t panel = 0; panel < panels_.count(); ++panel) {
    const Tensor plain = plain_part(values, panel);
    StridedCopy(DType::U8, plain.shape(), plain.strides(), stored_strides(plain.shape(), panel))
        .run(plain.mutable_data(), &words.values<std::int32_t>()[panels_.offset_of(panel)]);
  }
}

}  // namespace infer::cpu
