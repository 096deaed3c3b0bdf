#include "gil.h"

#include <cxxabi.h>
#include <unistd.h>

#include "infer/error.h"

namespace infer::python {
namespace {

thread_local bool in_handler = false;

/// The exception stays set, and takes the place of the engine's error when the call returns.
bool handler_raises() {
  if (gettid() != getpid()) return false;  // Only the main thread handles signals.
  const nb::gil_scoped_acquire lock;
  in_handler = true;
  const bool has_raised = PyErr_CheckSignals() != 0;
  in_handler = false;
  return has_raised;
}

}  // namespace

Unlocked::Unlocked() : check_(handler_raises) {
  // The call that waits for the handler may hold the model's locks and this thread's scratch
  // memory.
  if (in_handler) throw Error("a signal handler that interrupts infer cannot call it again");
  thread_ = PyEval_SaveThread();
}

Unlocked::~Unlocked() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (const abi::__forced_unwind&) {
    // Python is exiting, and ends this daemon thread. Unwinding it would abort the process.
    for (;;) pause();
  }
}

std::shared_ptr<PyObject> share(nb::object object) {
  return {object.release().ptr(), [](PyObject* shared) {
            const nb::gil_scoped_acquire lock;
            Py_DECREF(shared);
          }};
}

}  // namespace infer::python
