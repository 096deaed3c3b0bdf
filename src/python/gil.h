#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "infer/stop_check.h"

// Calling the engine without Python's global lock.
namespace infer::python {

namespace nb = nanobind;

/// Releases the GIL for a call into the engine, and lets Python's signal handlers run meanwhile. If
/// one raises, as that of Ctrl-C does, the call ends with its exception.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  StopCheck check_;
  PyThreadState* thread_ = nullptr;
};

/// A reference that may be copied and dropped without the GIL.
std::shared_ptr<PyObject> share(nb::object object);

}  // namespace infer::python
