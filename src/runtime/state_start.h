#pragma once

#include "runtime/call.h"

namespace infer {

/// The shapes that states with no value start from.
///
/// An axis that grows starts at 0, and one that is declared equal to an input's has its size. For
/// any other open axis, sizes are tried until a run bears one out.
class StateStart {
 public:
  /// `call` has the caller's inputs. `is_state` has a flag for each input.
  StateStart(const Call& call, const std::vector<bool>& is_state)
      : call_(call), is_state_(is_state) {}

  Shape shape_of(const Port& state, std::optional<int> growing_axis);
  /// Throws unless a run that started from `first`, and gave `next`, bears that start out.
  void check(const Port& state, std::optional<int> growing_axis, const Shape& first,
             const Shape& next, bool has_empty_output);
  bool may_be_cause_of(const Error& error) const {
    return !unknown_.empty() && error.kind() == Error::Kind::Invalid;
  }
  /// Moves on to the next size, if there is one to try.
  bool advance();
  /// The same after a run has failed. It throws if none is left.
  void try_next_size(const Error& error);

 private:
  std::optional<int64_t> declared_size(const Dimension& axis) const;

  const Call& call_;
  const std::vector<bool>& is_state_;
  int64_t trial_ = 0;
  std::string unknown_;                // The first axis that was given the trial size.
  std::vector<std::string> failures_;  // One for each size that was tried.
};

}  // namespace infer
