#pragma once

#include <cstdint>

// What a model may ask for. Each lies well above what real models need.
namespace infer::limits {

constexpr int kRank = 16;
constexpr int kSubgraphDepth = 32;
/// How deep a model's functions may call each other, and what all calls may expand to.
constexpr int kFunctionDepth = 100;
constexpr std::uint64_t kInlinedBytes = 256 << 20;
constexpr int kThreads = 1024;
/// The terms of one symbolic size, whose products could otherwise grow without bound.
constexpr int kTermsInDim = 256;
/// The elements of a tensor that is read as a shape, or as another setting of an operator.
constexpr std::int64_t kMeasuredElements = 4096;

}  // namespace infer::limits
