#pragma once

#include "optim/rewriter.h"
#include "optim/target.h"

namespace infer {

/// Does only what a device needs to run the graph: drops dead nodes, decomposes the composites that
/// it refuses, and puts operators into the forms that it wants.
RewriteLog legalize(Graph& graph, const Target& target);

/// As `legalize`, with every rewrite that makes the graph cheaper to run.
///
/// With a limit, it makes the same first `most_patches` patches, and after those only what the
/// device needs. If a result is right with a limit of N - 1 and wrong with N, patch N is to blame.
RewriteLog optimize(Graph& graph, const Target& target, size_t most_patches = SIZE_MAX);

}  // namespace infer
