#include "core/weight_store.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "core/hash.h"
#include "core/interpreter.h"

namespace infer {
namespace {

/// Smaller results are cheaper to keep than to compute again.
constexpr int64_t kLazyElements = 4096;
/// Bounds the recursion, and the work repeated, when one recipe calls on others.
constexpr int kDeepestRecipe = 8;

/// Reads a few windows only: candidates are compared in full anyway.
size_t sampled_hash(const Tensor& flat) {
  size_t hash = combine_hashes(static_cast<size_t>(flat.dtype()), flat.size());
  if (!is_plain(flat.dtype())) return hash;
  constexpr size_t kWindow = 256;
  const std::string_view bytes(static_cast<const char*>(flat.data()), flat.byte_size());
  for (size_t at = 0; at < bytes.size(); at += std::max(kWindow, bytes.size() / 16)) {
    hash = combine_hashes(hash, std::hash<std::string_view>{}(bytes.substr(at, kWindow)));
  }
  return hash;
}

bool same_bits(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.size() != b.size()) return false;
  if (!is_plain(a.dtype())) {
    return std::ranges::equal(a.values<std::string>(), b.values<std::string>());
  }
  return a.size() == 0 || std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
}

std::vector<Tensor> evaluate_on(const Op& op, const std::vector<Constant>& inputs,
                                const std::vector<TensorType>& outputs) {
  std::vector<Tensor> tensors;
  for (const Constant& input : inputs) tensors.push_back(input.values());
  return evaluate(op, tensors, outputs, Sizes());
}

}  // namespace

Constant WeightStore::add(Constant constant) {
  const Tensor flat = constant.weight->values();
  const size_t hash = sampled_hash(flat);
  for (auto [known, end] = by_content_.equal_range(hash); known != end; ++known) {
    if (same_bits(known->second->values(), flat)) {
      return {known->second, constant.view, constant.dtype};
    }
  }
  by_content_.emplace(hash, constant.weight);
  return constant;
}

std::vector<Constant> WeightStore::fold(const Op& op, Inputs inputs, const Facts& outputs) {
  // The store outlives the graph, so it may keep none of its symbols.
  Fold fold{.op = op};
  size_t hash = op.hash();
  int depth = op.mentions_symbols() ? kDeepestRecipe : 0;
  for (const Value& input : inputs) {
    const Constant& constant = fold.inputs.emplace_back(*input.constant());
    hash = combine_hashes(hash, std::hash<std::shared_ptr<Weight>>{}(constant.weight));
    depth = std::max(depth, constant.weight->depth());
  }
  for (auto [known, end] = folds_.equal_range(hash); known != end; ++known) {
    if (known->second.op == op && known->second.inputs == fold.inputs) return known->second.outputs;
  }

  const std::vector<TensorType> types = types_of(outputs, Sizes());
  if (types.size() != 1 || volume(types[0].shape) < kLazyElements || depth >= kDeepestRecipe) {
    for (const Tensor& result : evaluate_on(op, fold.inputs, types)) {
      fold.outputs.push_back(add(result));
    }
    return fold.outputs;
  }
  const auto& [dtype, shape] = types[0];
  auto recipe = [op, constants = fold.inputs, types] {
    return evaluate_on(op, constants, types)[0];
  };
  fold.outputs = {{std::make_shared<Weight>(dtype, volume(shape), recipe, depth + 1),
                   {shape, row_major_strides(shape)},
                   dtype}};
  return folds_.emplace(hash, std::move(fold))->second.outputs;
}

void WeightStore::drop_unused() {
  const auto is_unused = [](const auto& entry) {
    return entry.second.outputs[0].weight.use_count() == 1;
  };
  while (std::erase_if(folds_, is_unused) > 0) {
  }
  std::erase_if(by_content_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

std::unordered_set<const Weight*> WeightStore::weights() const {
  std::unordered_set<const Weight*> all;
  for (const auto& [hash, weight] : by_content_) all.insert(weight.get());
  for (const auto& [hash, fold] : folds_) all.insert(fold.outputs[0].weight.get());
  return all;
}

int64_t WeightStore::form_count() const {
  size_t count = 0;
  for (const Weight* weight : weights()) count += weight->form_count();
  return static_cast<int64_t>(count);
}

}  // namespace infer
