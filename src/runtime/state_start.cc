#include "runtime/state_start.h"

#include <set>

#include "runtime/state_ports.h"

namespace infer {
namespace {

constexpr std::string_view kAdvice =
    "call set_state, or if an axis grows, give it in the StateLink";

}  // namespace

std::optional<int64_t> StateStart::declared_size(const Dimension& axis) const {
  if (axis.size) return axis.size;
  const auto same = namesake(call_, is_state_, axis);
  return same ? std::optional(call_.inputs[same->input].shape()[same->axis]) : std::nullopt;
}

Shape StateStart::shape_of(const Port& state, std::optional<int> growing_axis) {
  if (!state.shape) {
    fail("the model declares no shape for the state ", quote(state.name), ": call set_state");
  }
  Shape shape;
  for (const Dimension& axis : *state.shape) {
    const auto size = std::ssize(shape) == growing_axis ? 0 : declared_size(axis);
    if (!size && unknown_.empty()) {
      unknown_ = cat("axis ", shape.size(), " of the state ", quote(state.name));
    }
    shape.push_back(size.value_or(trial_));
  }
  return shape;
}

void StateStart::check(const Port& state, std::optional<int> growing_axis, const Shape& first,
                       const Shape& next, bool has_empty_output) {
  for (int axis = 0; axis < std::ssize(first); ++axis) {
    if (axis == growing_axis) continue;
    // An empty batch stays empty, and zeros on an axis that grows would pass for a history.
    const bool was_tried_empty = trial_ == 0 && !declared_size((*state.shape)[axis]);
    if (was_tried_empty ? next[axis] > 0 : next[axis] == first[axis]) continue;
    // If an empty start leaves the outputs whole, it may be right, and so may a larger one.
    if (was_tried_empty && !has_empty_output) unknown_.clear();
    fail("the state ", quote(state.name), " was started as ", first, " but came back as ", next,
         unknown_.empty() ? cat(", so its start is unclear: ", kAdvice) : "");
  }
}

bool StateStart::advance() {
  std::set<int64_t> sizes{1};
  for (size_t input = 0; input < is_state_.size(); ++input) {
    if (is_state_[input] || !call_.has_input(input)) continue;
    sizes.insert(call_.inputs[input].shape().begin(), call_.inputs[input].shape().end());
  }
  const auto larger = sizes.upper_bound(trial_);
  if (unknown_.empty() || larger == sizes.end()) return false;
  trial_ = *larger;
  return true;
}

void StateStart::try_next_size(const Error& error) {
  failures_.push_back(cat("with ", trial_, ": ", error.what()));
  if (advance()) return;
  fail("no first size for ", unknown_, " lets the model run. If the inputs are right, ", kAdvice,
       "\n  ", join(failures_, "\n  "));
}

}  // namespace infer
