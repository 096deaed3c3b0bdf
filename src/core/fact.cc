#include "core/fact.h"

#include <algorithm>

namespace infer {

bool Fact::is_empty() const { return std::ranges::count(shape, Dim(0)) > 0; }

int64_t Fact::typical_bytes() const {
  return checked_mul(volume(hints(shape)), static_cast<int64_t>(size_of(dtype)));
}

bool Fact::can_track_elements() const {
  if (dtype != DType::I64 && dtype != DType::I32 && dtype != DType::Bool) return false;
  const auto sizes = to_constants(shape);
  return sizes && volume(*sizes) <= kTrackedElements;
}

std::string to_string(const Fact& fact) { return cat(fact.dtype, " ", fact.shape); }

std::vector<TensorType> types_of(const Facts& facts, const Sizes& sizes) {
  std::vector<TensorType> types;
  types.reserve(facts.size());
  for (const Fact& fact : facts) types.push_back({fact.dtype, sizes(fact.shape)});
  return types;
}

}  // namespace infer
