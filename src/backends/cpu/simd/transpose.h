#pragma once

#include <cstdint>

namespace infer::cpu {

/// Writes `rows` by `columns` four-byte elements so that each column becomes a row.
void transpose_block(const float* from, std::int64_t from_step, float* to, std::int64_t to_step,
                     std::int64_t rows, std::int64_t columns);

}  // namespace infer::cpu
