#include "core/op.h"

#include <algorithm>

#include "core/hash.h"

namespace infer {

bool Op::mentions_symbols() const { return std::ranges::any_of(fields(), &Dim::is_tied_to_graph); }

size_t Op::hash() const {
  size_t hash = std::hash<const void*>{}(type());
  for (const Dim& field : fields()) hash = combine_hashes(hash, field.hash());
  return hash;
}

}  // namespace infer
