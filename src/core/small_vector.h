#pragma once

#include <absl/container/inlined_vector.h>

namespace infer {

/// A vector whose first `kRoom` elements need no allocation. A graph is mostly such short lists.
/// Moving one may move its elements.
template <class T, size_t kRoom>
using SmallVector = absl::InlinedVector<T, kRoom>;

}  // namespace infer
