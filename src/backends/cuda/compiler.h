#pragma once

#include <string>

// NVRTC, which needs neither a GPU nor a driver.
namespace infer::cuda {

/// A cubin of a generated kernel, for a compute capability such as 90.
std::string compile(const std::string& text, int capability);

/// All but the text that such a cubin depends on.
std::string describe_compiler(int capability);

}  // namespace infer::cuda
