#include "backends/cpu/gemm.h"

#include "backends/cpu/simd/byte_gemm.h"

namespace infer::cpu {
namespace {

constexpr int64_t kMostRowsInTask = 768;
/// So few rows read the panels once, as a stream, which the processor prefetches best by itself.
constexpr int64_t kOneTile = 6;
/// The rows of a task stay in the L2 cache while the panels go by.
constexpr int64_t kLeftFloats = 128 * 1024;
/// Fewer rows would not repay the reading of a panel.
constexpr int64_t kFewestRows = 48;
/// Multiply-adds, some microseconds' worth.
constexpr int64_t kWorkInTask = 1 << 19;

/// While one chunk is multiplied, the next is fetched. A few rows wait for memory, so they need
/// that to go on evenly; many rows would rather revisit their sums less often.
int64_t chunk_floats(int64_t rows) {
  if (rows <= kOneTile || rows > 4 * kOneTile) return 65536;
  return rows <= 2 * kOneTile ? 4096 : 8192;
}

}  // namespace

Gemm::Gemm(const Threads& threads, const LeftRows& left, const Panels& panels, Shape right_offsets)
    : threads_(threads),
      rows_(left.shape, {left.strides}),
      panels_(panels),
      right_offsets_(std::move(right_offsets)),
      rows_in_batch_(volume(left.shape) / std::ssize(right_offsets_)) {
  const int64_t chunk_depth =
      ceil_div(panels.depth, ceil_div(panels.depth * panels.width, chunk_floats(rows_in_batch_)));
  chunks_.emplace_back();
  for (Segment rest : left.segments) {
    while (rest.length > 0) {
      if (chunks_.back().depth == chunk_depth) {
        chunks_.push_back({.start = chunks_.back().start + chunk_depth});
      }
      Chunk& chunk = chunks_.back();
      const int64_t length = std::min(rest.length, chunk_depth - chunk.depth);
      chunk.segments.push_back({rest.offset, length});
      chunk.depth += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }

  const int64_t rows = rows_in_batch_;
  const int64_t batches = std::ssize(right_offsets_);
  const int64_t row_work = panels.floats();
  // With a small right matrix, short blocks keep the left rows in L1 and write whole rows at once.
  const int64_t small_block = std::max(kFewestRows, kWorkInTask / row_work);
  const int64_t block =
      row_work <= kLeftFloats ? small_block : std::max(kFewestRows, kLeftFloats / panels.depth);
  row_blocks_ = ceil_div(rows, std::min(block, kMostRowsInTask));
  panels_in_task_ =
      std::min(panels.count(),
               ceil_div(kWorkInTask, ceil_div(rows, row_blocks_) * panels.depth * panels.width));
  // A few tasks that the threads cannot share evenly would leave one of them idle.
  const auto is_uneven = [&] {
    const int64_t tasks = batches * row_blocks_ * ceil_div(panels.count(), panels_in_task_);
    return tasks < 8 * threads.count() && tasks % threads.count() != 0;
  };
  const bool is_worth_sharing = batches * rows * row_work >= kWorkInTask / 2 || row_work >= 32768;
  while (is_worth_sharing && is_uneven() &&
         (panels_in_task_ > 1 || rows / (row_blocks_ + 1) >= 12)) {
    rows / (row_blocks_ + 1) >= kFewestRows || panels_in_task_ == 1 ? ++row_blocks_
                                                                    : --panels_in_task_;
  }
}

void Gemm::run(const float* left, const void* right, const Result& result) const {
  const int64_t tasks =
      std::ssize(right_offsets_) * row_blocks_ * ceil_div(panels_.count(), panels_in_task_);
  threads_.for_each(tasks, [&](int64_t task, int) { run_task(task, left, right, result); });
}

void Gemm::run_task(int64_t task, const float* left, const void* right,
                    const Result& result) const {
  const int64_t groups = ceil_div(panels_.count(), panels_in_task_);
  const int64_t batch = task / groups / row_blocks_;
  const int64_t block = task / groups % row_blocks_;
  const int64_t first_row = batch * rows_in_batch_ + rows_in_batch_ * block / row_blocks_;
  const int64_t rows =
      batch * rows_in_batch_ + rows_in_batch_ * (block + 1) / row_blocks_ - first_row;
  run_panels(left, panels_.at(right, right_offsets_[batch]), result, first_row, rows,
             task % groups * panels_in_task_, panels_in_task_);
}

void Gemm::run_block(const float* left, const void* right, const Result& result, int64_t first_row,
                     int64_t rows, int64_t panel) const {
  for (int64_t done = 0; done < rows; done += kMostRowsInTask) {
    run_panels(left, right, result, first_row + done, std::min(kMostRowsInTask, rows - done), panel,
               1);
  }
}

void Gemm::run_panels(const float* left, const void* right, const Result& result, int64_t first_row,
                      int64_t rows, int64_t first_panel, int64_t panels) const {
  std::array<int64_t, kMostRowsInTask> offsets;
  rows_.list_offsets(first_row, {offsets.data(), static_cast<size_t>(rows)});
  const auto multiply = result.zeros ? multiply_byte_panel : multiply_panel;
  for (int64_t panel = first_panel; panel < std::min(panels_.count(), first_panel + panels);
       ++panel) {
    const int64_t step = panels_.step_in(panel);
    for (const Chunk& chunk : chunks_) {
      const int64_t part = panels_.offset_of(panel) + chunk.start * step;
      const int64_t next = part + chunk.depth * step;
      multiply({.left = left,
                .row_offsets = offsets.data(),
                .rows = rows,
                .segments = chunk.segments,
                .panel = panels_.at(right, part),
                .panel_type = panels_.dtype,
                .panel_step = step,
                .columns = panels_.columns_in(panel),
                .result = {result.data, result.row_step,
                           &chunk == &chunks_.back() ? result.epilogue : nullptr, result.is_cold,
                           result.zeros},
                .first_row = first_row,
                .first_column = panel * panels_.width,
                .accumulates = chunk.start > 0,
                .is_result_cold =
                    result.is_cold && (&chunk == &chunks_.front() || &chunk == &chunks_.back()),
                .upcoming = rows > kOneTile ? panels_.at(right, next < panels_.floats() ? next : 0)
                                            : nullptr,
                .upcoming_bytes = chunk.depth * step * int64_t(size_of(panels_.dtype))});
    }
  }
}

}  // namespace infer::cpu
