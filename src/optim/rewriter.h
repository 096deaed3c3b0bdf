#pragma once

#include <set>

#include "optim/rule.h"

namespace infer {

/// What the optimizer did to a graph, and what it nearly did.
struct RewriteLog {
  std::vector<std::string> patches;  ///< In order. A patch's number is its place here, from 1.
  std::set<std::string> declined;
};

/// Applies rules until none matches. Where several do, the first in the list wins. After a patch
/// only its surroundings are looked at again, so the time grows with the graph and no faster.
/// Once the log holds `most_patches`, only the rules that are required go on.
void rewrite(Graph& graph, const Rules& rules, RewriteLog& log, size_t most_patches);

}  // namespace infer
