#pragma once

#include "ops/window.h"

// The taps of windows, addressed one by one through tables that depend on shapes alone. Images
// have their channels first.
namespace infer {

/// For each spatial axis, a table of windows x taps that says where on it each tap lies.
Values tap_coordinates(Graph& graph, const Window& window, const Dims& image);

/// What each tap reads, as batch x channels x taps x windows. Padding is zero.
Value read_taps(Value x, const Window& window);
/// The adjoint of that: an image of this shape, in which the taps on each pixel are summed.
Value sum_taps(Value taps, const Window& window, const Dims& image);

/// Where the first largest element of each window lies in the whole of `x`. Within a plane,
/// positions count in row-major order, or else with the first axis fastest.
Value indices_of_largest(Value x, const Window& window, bool is_column_major = false);

}  // namespace infer
