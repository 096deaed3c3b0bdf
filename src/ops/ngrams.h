#pragma once

#include <string>
#include <unordered_map>

#include "core/graph.h"

namespace infer {

/// Runs of words, each with a column to be counted in. It is a trie.
class NgramPool {
 public:
  /// A run that is added twice keeps its first column.
  void add(std::span<const std::string> words, int64_t column);
  int64_t columns() const { return columns_; }

 private:
  friend struct CountNgrams;
  static constexpr int kNone = -1;

  static std::uint64_t edge(int node, int word) {
    return std::uint64_t(node) << 32 | std::uint32_t(word);
  }

  std::unordered_map<std::string, int> words_;
  std::unordered_map<std::uint64_t, int> children_;
  std::vector<int64_t> node_columns_{kNone};
  int64_t columns_ = 0;
};

/// Counts the pool's runs in each row of a matrix of strings, as float32. The words of a run may
/// also lie evenly apart, with up to `most_skipped` others between neighbours.
struct CountNgrams {
  static constexpr std::string_view kName = "CountNgrams";
  auto fields() const { return std::tie(pool, most_skipped); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call) const;

  std::shared_ptr<const NgramPool> pool;
  int64_t most_skipped;

 private:
  void count_row(std::span<const int> words, std::span<float> counts) const;
};

}  // namespace infer
