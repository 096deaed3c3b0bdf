#pragma once

#include "optim/rewriter.h"
#include "optim/target.h"

namespace infer {

/// Does only what a device needs to run the graph: drops dead nodes, decomposes the composites that
/// it refuses, and puts operators into the forms that it wants.
RewriteLog legalize(Graph& graph, const Target& target);

/// As `legalize`, with every rewrite that makes the graph cheaper to run.
RewriteLog optimize(Graph& graph, const Target& target);

}  // namespace infer
