#include "backends/cpu/byte_weights.h"

namespace infer::cpu {
namespace {

constexpr int kBytesInWord = PackedBytes::kBytesInWord;

}  // namespace

bool ByteWeights::accepts(const Site& site) {
  const auto* op = site.op.as<IntegerProduct>();
  if (!op || !PackedBytes::can_serve(*op, site.inputs)) return false;
  const auto* conv = op->core.as<Conv>();
  return site.inputs[0].dtype() == DType::U8 && (!conv || conv->window.channels_last) &&
         ask_value(site.inputs[0].size(-1)) % kBytesInWord == 0;
}

ByteWeights::ByteWeights(const Site& site) {
  const IntegerProduct& op = *site.op.as<IntegerProduct>();
  const int rank = site.inputs[1].rank();
  const Permutation order = op.core.as<Conv>() ? filter_order(rank) : Permutation::identity(rank);
  packed_ = as_matrix(*site.inputs[1].constant(), order).form<PackedBytes>("bytes", site.threads);
  yields_floats_ = op.dtype == DType::F32;

  const Panels& panels = packed_->panels();
  const Tensor given = site.inputs[3].constant()->values().cast(DType::I32);
  sums_.resize(panels.padded_columns());
  zeros_.resize(sums_.size());
  for (int64_t column = 0; column < panels.columns; ++column) {
    zeros_[column] = given.values<std::int32_t>()[column % given.size()] - packed_->offset();
    sums_[column] = static_cast<std::int32_t>(packed_->column_sums()[column] -
                                              panels.depth * kBytesInWord * zeros_[column]);
  }
  if (std::ranges::count(zeros_, 0) == std::ssize(zeros_)) zeros_.clear();
}

Strided ByteWeights::as_words(Shape bytes) {
  bytes.back() /= kBytesInWord;
  return {bytes, row_major_strides(bytes)};
}

ByteZeros ByteWeights::zeros(const Frame& frame) const {
  return {.left = *pointer<std::uint8_t>(frame.inputs[2]),
          .column_sums = sums_.data(),
          .right = zeros_.empty() ? nullptr : zeros_.data(),
          .yields_floats = yields_floats_,
          .words = static_cast<const std::int32_t*>(packed_->data()),
          .must_widen = packed_->must_widen()};
}

}  // namespace infer::cpu
