#include "ops/ngrams.h"

#include <algorithm>

#include "core/job.h"

namespace infer {

void NgramPool::add(std::span<const std::string> words, int64_t column) {
  if (column < 0) fail("an n-gram cannot be counted in column ", column);
  columns_ = std::max(columns_, checked_add(column, 1));
  if (words.empty()) return;
  int node = 0;
  for (const std::string& word : words) {
    const int number = words_.try_emplace(word, std::ssize(words_)).first->second;
    node = children_.try_emplace(edge(node, number), std::ssize(node_columns_)).first->second;
    if (node == std::ssize(node_columns_)) node_columns_.push_back(kNone);
  }
  if (node_columns_[node] == kNone) node_columns_[node] = column;
}

Facts CountNgrams::infer(Inputs inputs) const {
  return {{DType::F32, {inputs[0].size(0), pool->columns()}}};
}

void CountNgrams::evaluate(const Evaluation& call) const {
  const int64_t length = call.inputs[0].shape()[1];
  const std::span<float> counts = call.outputs[0].mutable_values<float>();
  std::ranges::fill(counts, 0);
  const auto number_of = [&](const std::string& word) {
    const auto found = pool->words_.find(word);
    return found == pool->words_.end() ? NgramPool::kNone : found->second;
  };
  std::vector<int> words(length);
  for (int64_t row = 0; row < call.inputs[0].shape()[0]; ++row) {
    std::ranges::transform(call.inputs[0].values<std::string>().subspan(row * length, length),
                           words.begin(), number_of);
    count_row(words, counts.subspan(row * pool->columns(), pool->columns()));
  }
}

void CountNgrams::count_row(std::span<const int> words, std::span<float> counts) const {
  const int64_t length = std::ssize(words);
  for (int64_t step = 1; step <= std::min(most_skipped, length) + 1; ++step) {
    poll_cancellation();
    for (int64_t start = 0; start < length; ++start) {
      int node = 0;
      for (int64_t at = start; at < length && words[at] != NgramPool::kNone; at += step) {
        const auto child = pool->children_.find(NgramPool::edge(node, words[at]));
        if (child == pool->children_.end()) break;
        const int64_t column = pool->node_columns_[node = child->second];
        // A single word is the same at every step, and counts once.
        if (column != NgramPool::kNone && (at > start || step == 1)) ++counts[column];
      }
    }
  }
}

}  // namespace infer
