#pragma once

#include <cstdint>
#include <span>

namespace infer::cpu {

/// Dense rows that lie `step` apart.
struct SpacedRows {
  const float* data;
  std::int64_t step;
  std::int64_t length;
};

/// A few queries, and some keys that have to come from memory.
struct KeyScores {
  SpacedRows queries;
  std::span<const float* const> masks;  ///< One for each query. It may be null.
  SpacedRows keys;    ///< Their length, and that of the queries, is whole vectors.
  SpacedRows values;  ///< These are only fetched, for the work that follows.
  std::int64_t count;
  float scale;
};

/// Writes a row of scale * query . key + mask for each query, and its maximum, which keeps a NaN.
/// The rows lie `step` apart, and have room for whole vectors.
void score_keys(const KeyScores& work, float* scores, std::int64_t step, float* largest);

}  // namespace infer::cpu
