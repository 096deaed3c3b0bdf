// A module that is linked as a back-end plugin is, and tells what it sees of the engine.

#include "core/job.h"
#include "ops/matmul.h"

extern "C" bool is_matmul(const infer::Op& op) { return op.as<infer::MatMul>() != nullptr; }
extern "C" const infer::Heap* current_heap() { return &infer::Job::heap(); }
