#pragma once

#include <cstdint>

// What a model may ask for. Each lies well above what real models need.
namespace infer::limits {

constexpr int kRank = 16;
constexpr int kSubgraphDepth = 32;
/// Of one graph, once its operators are lowered, with all that the optimizer adds.
constexpr int kNodes = 1 << 22;
/// How deep a model's functions may call each other, and what all calls may expand to.
constexpr int kFunctionDepth = 100;
constexpr std::uint64_t kInlinedBytes = 256 << 20;
constexpr int kThreads = 1024;
/// The terms of one symbolic size, whose products could otherwise grow without bound.
constexpr int kTermsInDim = 256;
/// The elements of a tensor that is read as a shape, or as another setting of an operator.
constexpr std::int64_t kMeasuredElements = 4096;
/// A sliding window's elements, strides, dilations and padding. Kernels multiply these unchecked,
/// and do not poll for cancellation within a window.
constexpr std::int64_t kWindow = 1 << 26;
/// A .npz archive may expand to this many bytes, or else by this factor. Arrays of zeros may shrink
/// a thousandfold, so the factor alone would not do.
constexpr std::uint64_t kArchiveBytes = 1 << 30;
constexpr int kArchiveExpansion = 100;

}  // namespace infer::limits
