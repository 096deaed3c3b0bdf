#include "core/named_source.h"

#include <algorithm>
#include <unordered_set>

namespace infer {

void NamedSource::require_tensors(const Names& names) const {
  constexpr size_t kMostListed = 6;
  const Names all = tensor_names();
  const std::unordered_set<std::string_view> known(all.begin(), all.end());
  for (const std::string& name : names) {
    if (known.contains(name)) continue;
    Names similar;
    for (const std::string& other : all) {
      if (similar.size() < kMostListed && other.find(name) != std::string::npos) {
        similar.push_back(quote(other));
      }
    }
    fail("the model has no tensor ", quote(name), similar.empty() ? "" : "; it has ",
         join(similar, ", "));
  }
}

Names names_of(const NamedValues& values) {
  Names names;
  for (const NamedValue& each : values) names.push_back(each.name);
  return names;
}

}  // namespace infer
