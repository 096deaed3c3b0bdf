#pragma once

#include <span>

#include "infer/c.h"
#include "infer/context.h"
#include "infer/error.h"

struct infer_error {
  infer::Error error;
};

/// Always contiguous.
struct infer_tensor {
  infer::Tensor tensor;
};

struct infer_model {
  infer::Model model;
};

namespace infer::c {

/// The exception in flight, as a handle.
infer_error* current_error() noexcept;

template <class Work>
infer_error* attempt(const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(std::string(name) + " is NULL");
  return pointer;
}

template <class T>
std::span<T> given(T* first, size_t count, const char* name) {
  return {count == 0 ? first : given(first, name), count};
}

/// Puts what `make` returns into a new handle.
template <class Handle, class Make>
infer_error* create(Handle** result, const Make& make) {
  return attempt([&] {
    Handle*& handle = *given(result, "the place for the result");
    handle = new Handle{make()};
  });
}

}  // namespace infer::c
