#pragma once

#include "backends/cpu/packed_matrix.h"
#include "backends/cpu/pairing.h"

namespace infer::cpu {

/// Where the rows of a left-hand matrix lie. They may overlap, as a convolution's windows do.
struct LeftRows {
  Shape shape;  ///< The axes that together number the rows.
  Shape strides;
  std::vector<Segment> segments;
  int64_t group_step = 0;  ///< How much further on the terms for each next group of panels lie.
};

/// Matrix products of fixed sizes, cut into tasks that suit the caches. How they are cut never
/// changes the order of a sum, so results do not depend on the number of threads.
class Gemm {
 public:
  /// Over the depth. A result that cannot hold partial sums needs just one.
  enum class Passes : std::uint8_t { Any, One };

  /// The rows are split evenly into batches. `right_offsets` says where each one's panels start.
  Gemm(const Threads& threads, const LeftRows& left, const Panels& panels,
       Shape right_offsets = {0}, Passes passes = Passes::Any);
  /// For weights, which may be paired or coded.
  Gemm(const Threads& threads, const LeftRows& left, const PackedMatrix& weights, Scratch& scratch);

  std::string_view method() const { return pairing_ && pairing_->pairs() ? "paired gemm" : ""; }

  void run(const float* left, const void* right, const Result& result, const Frame& frame) const;
  /// Computes some rows of one panel, on this thread, and never in pairs.
  void run_block(const float* left, const void* right, const Result& result, int64_t first_row,
                 int64_t rows, int64_t panel) const;

  /// None, if partial sums would reach the result before the epilogue has read them.
  std::vector<int> overwritable_inputs(const Epilogue& epilogue) const {
    return chunks_.size() == 1 ? epilogue.overwritable_inputs() : std::vector<int>{};
  }

 private:
  /// Some of the depth: as much of a panel as stays in the cache while the rows go by.
  struct Chunk {
    size_t first_piece = 0;
    size_t pieces = 0;
    int64_t start = 0;
    int64_t depth = 0;
  };

  void cut_depth(int64_t chunks);
  bool prefers_sharing_rows() const;
  void cut_rows(int64_t most_rows);
  PanelProduct product_of(const float* left, std::span<const int64_t> offsets, const void* right,
                          const Result& result, int64_t first_row, int64_t panel,
                          const Chunk& chunk) const;
  void multiply(PanelProduct& product, int64_t panel, const Chunk& chunk, const Frame& frame,
                int worker) const;
  void fetch_next_left(PanelProduct& product, int64_t panel, const Chunk& chunk) const;

  Threads threads_;
  RowWalk rows_;
  std::vector<Segment> segments_;
  int64_t group_step_;
  Panels panels_;
  Shape right_offsets_;
  std::vector<Chunk> chunks_;
  std::vector<Segment> pieces_;  // The segments, cut where chunks end.
  const CodedPanels* coded_ = nullptr;
  std::optional<Pairing> pairing_;
  int64_t rows_in_batch_;
  int64_t row_blocks_;  // In a batch.
  int64_t panel_runs_;  // A task is one block of rows times one run of panels.
  bool streams_left_;   // Whether to fetch it ahead, as the right side stays in the cache.
};

}  // namespace infer::cpu
