#pragma once

#include "core/graph.h"

namespace infer::test {

/// Grows a graph from two float32 inputs of any shapes and perhaps one number, and returns three of
/// its values. It is made of what the optimizer's rules look for, often with one thing wrong. Each
/// choice that rests on a size is guarded, so one seed gives one model, however it is built.
Values random_graph(unsigned seed, Inputs inputs);

/// Whether the graph may hold loops and random operators, which the interpreter cannot run.
inline bool is_impure_graph(unsigned seed) { return seed % 8 == 7; }

}  // namespace infer::test
