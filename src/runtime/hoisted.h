#pragma once

#include "runtime/binding.h"

namespace infer {

/// The results of a stage's hoisted steps, which serve every call with the same sizes.
struct HoistedResults {
  std::vector<std::pair<int, Buffer>> buffers;  ///< Each with its slot.
  size_t bytes = 0;
};

/// `buffers` holds the results of the earlier stages, by slot, and is given the new ones.
HoistedResults run_hoisted_steps(const Binding& binding, const Backend& device,
                                 std::vector<Buffer>& buffers);

}  // namespace infer
