#pragma once

#include "core/graph.h"

namespace infer::test {

/// Grows a graph from float32 inputs of any shapes, and returns three of its values. It is made of
/// what the optimizer's rules look for, often with one thing wrong. Each choice that rests on a
/// size is guarded, so one seed gives one model, however it is built.
Values random_graph(unsigned seed, Inputs inputs);

}  // namespace infer::test
