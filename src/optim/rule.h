#pragma once

#include <optional>

#include "core/patch.h"
#include "optim/pattern.h"

namespace infer {

/// A place where a rule's pattern matched, and the patch that the rule is drafting there.
class Match {
 public:
  Match(std::string_view rule, const Node& root, const Pattern::Bindings& bindings)
      : rule_(rule), root_(root), bindings_(bindings) {}

  const Node& root() const { return root_; }
  /// The value in the graph that a part of the pattern matched. Null in an alternative not taken.
  Value found(const Pattern& part) const;
  /// The same value, as new nodes can read it.
  Value operator[](const Pattern& part) { return tap(found(part)); }
  Value tap(Value existing) { return patch().tap(existing); }
  Values tap(Inputs existing) { return patch().tap(existing); }

  Patch& patch();
  /// Proposes these in place of the root's outputs. Returns true, for the rule to return.
  bool replace(Inputs replacements);
  bool replace(Value replacement) { return replace({&replacement, 1}); }
  /// Says why a near match is left alone. Returns false, for the rule to return.
  template <class... Parts>
  bool decline(const Parts&... parts) {
    reason_ = cat(parts...);
    return false;
  }
  const std::string& reason() const { return reason_; }

  /// A matched value, other than the result, that something outside the match also reads.
  Value shared_intermediate() const;

 private:
  std::string_view rule_;
  const Node& root_;
  const Pattern::Bindings& bindings_;
  std::optional<Patch> patch_;
  std::string reason_;
};

/// A rewrite. Wherever the pattern matches, `propose` may draft a patch and return true.
struct Rule {
  std::string_view name;
  Pattern pattern;
  std::function<bool(Match&)> propose;
  /// Whether the device needs it, so that no limit on patches stops it.
  bool is_required = false;
};

using Rules = std::vector<Rule>;

inline Rules operator+(Rules first, const Rules& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A rule that swallows everything it matched. It declines if an intermediate value is needed
/// elsewhere, since that work would be done twice, and if a constant enlarges the result.
Rule fusion(std::string_view name, const Pattern& pattern,
            std::function<Value(Match&)> replacement);

}  // namespace infer
