#include "ops/functions.h"

#include "ops/function_table.h"

namespace infer {

const Function& function_of(Fn fn) { return function_table::kFunctions[static_cast<size_t>(fn)]; }

}  // namespace infer
