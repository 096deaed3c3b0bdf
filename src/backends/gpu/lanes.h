#pragma once

#include "backends/gpu/binder.h"

namespace infer::gpu {

/// Runs a body in which several threads, the *lanes*, share each line of `count` lines of this
/// length. If `is_dense`, the lanes of a line are neighbours, and else the same lanes of
/// neighbouring lines are, so that either way neighbouring threads read neighbouring elements.
///
/// The body has `line`, `lane`, `LANES` and `is_live`, which is false in threads that only repeat
/// the last line. `ALONG_LINE(i, end)` loops over the lane's positions. `JOIN_LANES(Type, value,
/// COMBINE)` gives all lanes the combination of their values. It is made of
/// `FOLD_LANES(statement)`, which has ever fewer lanes take in what the thread `other` has put in
/// local memory.
void add_lines(Binder& binder, std::string_view name, Code& code, int64_t count, int64_t length,
               bool is_dense, std::string_view body);

}  // namespace infer::gpu
