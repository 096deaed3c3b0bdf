#include "handles.h"

namespace infer::c {
namespace {

static_assert(INFER_CANCELLED - INFER_INVALID == static_cast<int>(Error::Kind::Cancelled));

/// For when there is no memory left to say more.
infer_error out_of_memory{Error("the system has no more memory", Error::Kind::OutOfMemory)};

infer_error* copy_current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return new infer_error{error};
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return new infer_error{Error(error.what())};
  }
}

}  // namespace

infer_error* current_error() noexcept {
  try {
    return copy_current_error();
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

}  // namespace infer::c

const char* infer_version() { return INFER_VERSION; }

int infer_error_kind(const infer_error* error) {
  return INFER_INVALID + static_cast<int>(error->error.kind());
}

const char* infer_error_message(const infer_error* error) { return error->error.what(); }

void infer_error_free(infer_error* error) {
  if (error != &infer::c::out_of_memory) delete error;
}
