#pragma once

#include <memory>

namespace infer::gpu {

template <auto release>
struct Releaser {
  void operator()(auto* handle) const { release(handle); }
};

/// A handle of a C library, and the function that releases it.
template <class Handle, auto release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<release>>;

}  // namespace infer::gpu
