#pragma once

#include "infer/model.h"
#include "runtime/engine.h"

namespace infer {

struct Model::Impl : Engine {
  using Engine::Engine;

  bool has_found_no_gpu = false;  ///< Whether "auto" has settled for the CPU.
};

/// How the device does a step, for reports.
inline std::string kernel_name(const BoundStep& bound) {
  return bound.launch->method.empty() ? bound.step->kernel->name()
                                      : std::string(bound.launch->method);
}

/// It is made in advance, since a copy needs no memory.
inline const Error kOutOfMemory("out of memory", Error::Kind::OutOfMemory);

/// Keeps the promise that only `Error` is thrown, where the C++ library runs out of memory.
template <class Work>
auto translating_errors(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error(kOutOfMemory);
  } catch (const std::length_error&) {
    throw Error("out of memory: a size is too large", Error::Kind::OutOfMemory);
  }
}

}  // namespace infer
