#pragma once

#include <utility>

#include "ops/views.h"
#include "optim/rule.h"

namespace infer {

/// A device's preference for images with the channels last, in an operator that has a `window`.
template <class T>
Rule channels_last() {
  return {"prefer-channels-last", patterns::op<T>(), [](Match& m) {
            T op = *m.root().op.as<T>();
            if (std::exchange(op.window.channels_last, true)) return false;
            Values inputs = m.tap(m.root().inputs);
            inputs[0] = move_axis(inputs[0], 1, -1);
            return m.replace(move_axis(wire(op, inputs), -1, 1));
          }};
}

}  // namespace infer
