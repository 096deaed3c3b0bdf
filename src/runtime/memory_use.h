#pragma once

#include "runtime/binding.h"

namespace infer {

/// What a call needs of its arena, in bytes. Kernels' scratch memory counts, and outputs do not.
struct MemoryUse {
  int64_t peak = 0;                ///< The most that is live at once.
  int64_t peak_in_file_order = 0;  ///< If the same steps ran in the order of the file's nodes.
  int64_t arena = 0;
};

/// From the bindings of all the stages of one call.
MemoryUse memory_use(std::span<const std::shared_ptr<const Binding>> stages);

}  // namespace infer
