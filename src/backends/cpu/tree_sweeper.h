#pragma once

#include "backends/cpu/simd/trees.h"
#include "backends/cpu/tree_keys.h"

namespace infer::cpu {

/// Sums the votes of small trees for many float32 rows, by applying every split to every row.
///
/// Each feature becomes a byte: its bin among the thresholds. Each row's state is a byte too: the
/// lowest leaf that it may still reach. So one vector takes 64 rows through a split, with no
/// gather, and that outweighs visiting splits that a row would have passed by.
class TreeSweeper {
 public:
  /// Nothing, if the forest does not suit.
  static std::optional<TreeSweeper> make(const Forest& forest);

  int64_t scratch_bytes() const {
    return checked_mul(checked_add(checked_mul(targets_, sizeof(float)), std::ssize(columns_)),
                       kSweptRows);
  }
  /// Takes up to `kSweptRows` rows.
  void run(const float* x, int rows, int64_t features, void* scratch, float* scores) const;

 private:
  /// Up to 255 thresholds of one feature.
  struct Column {
    KeySource source;
    int levels;
    size_t first_threshold;
  };
  /// What each leaf of one tree gives to one target.
  struct Table {
    int64_t target;
    size_t first_weight;
  };
  struct Tree {
    size_t splits;
    size_t tables;
  };
  /// The test that one of `splits_` makes.
  struct Test {
    KeySource source;
    std::int32_t threshold;
    std::uint32_t split;
  };

  bool add_splits(const Forest& forest, Forest::Branch branch, size_t depth,
                  std::vector<Forest::Branch>& leaves, std::vector<Test>& tests);
  bool add_tables(const Forest& forest, std::span<const Forest::Branch> leaves);
  void add_columns(std::vector<Test> tests);
  void add_column(KeySource source, std::span<const std::int32_t> sorted);

  int64_t targets_ = 0;
  std::vector<Column> columns_;
  std::vector<std::int32_t> thresholds_;
  std::vector<Tree> trees_;
  std::vector<SweptSplit> splits_;
  std::vector<Table> tables_;
  std::vector<float> weights_;
};

}  // namespace infer::cpu
