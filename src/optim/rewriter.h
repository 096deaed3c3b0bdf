#pragma once

#include <set>

#include "optim/rule.h"

namespace infer {

/// What the optimizer did to a graph, and what it nearly did.
struct RewriteLog {
  std::vector<std::string> patches;
  std::set<std::string> declined;
};

/// Applies rules until none matches. Where several do, the first in the list wins. After a patch
/// only its surroundings are looked at again, so the time grows with the graph and no faster.
void rewrite(Graph& graph, const Rules& rules, RewriteLog& log);

}  // namespace infer
