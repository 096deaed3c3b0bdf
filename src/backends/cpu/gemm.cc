#include "backends/cpu/gemm.h"

#include "backends/cpu/processor.h"
#include "backends/cpu/simd/byte_gemm.h"

namespace infer::cpu {
namespace {

constexpr int64_t kMostRowsInTask = 768;
/// So few rows read the panels once, as a stream, which the processor prefetches best by itself.
constexpr int64_t kOneTile = 6;
/// Fewer rows would not repay the reading of a panel.
constexpr int64_t kFewestRows = 48;
/// Multiply-adds, some microseconds' worth.
constexpr int64_t kWorkInTask = 1 << 19;

/// While one chunk is multiplied, the next is fetched. A few rows wait for memory, so they need
/// that to go on evenly; many rows would rather revisit their sums less often.
int64_t chunk_floats(int64_t rows) {
  if (rows <= kOneTile || rows > 4 * kOneTile) return processor().cache_floats / 4;
  return rows <= 2 * kOneTile ? 4096 : 8192;
}

void multiply_plainly(const PanelProduct& product) {
  product.result.zeros ? multiply_byte_panel(product) : multiply_panel(product);
}

}  // namespace

Gemm::Gemm(const Threads& threads, const LeftRows& left, const Panels& panels, Shape right_offsets,
           Passes passes)
    : threads_(threads),
      rows_(left.shape, {left.strides}),
      segments_(left.segments),
      group_step_(left.group_step),
      panels_(panels),
      right_offsets_(std::move(right_offsets)),
      rows_in_batch_(volume(left.shape) / std::ssize(right_offsets_)) {
  cut_depth(passes == Passes::One
                ? 1
                : ceil_div(panels_.depth * panels_.width, chunk_floats(rows_in_batch_)));
  // With a small right matrix, short blocks keep the left rows in L1 and write whole rows at once.
  // With a large one, they stay in L2 while the panels go by.
  const int64_t room = processor().cache_floats / 2;
  cut_rows(std::max(kFewestRows,
                    panels.floats() <= room ? kWorkInTask / panels.floats() : room / panels.depth));
}

Gemm::Gemm(const Threads& threads, const LeftRows& left, const PackedMatrix& weights,
           Scratch& scratch)
    : Gemm(threads, left, weights.panels()) {
  coded_ = weights.coded();
  // A few rows would not repay balancing the weights anew for each block, and so blocks are long.
  if (!weights.is_balanced() && rows_in_batch_ < kFewestRows) return;
  if (!weights.balance(threads)) return;
  cut_rows(std::max<int64_t>((weights.is_balanced() ? 2 : 5) * kFewestRows,
                             processor().cache_floats / 4 / panels_.depth));
  pairing_.emplace(threads, weights, rows_in_batch_, ceil_div(rows_in_batch_, row_blocks_),
                   scratch);
}

void Gemm::cut_depth(int64_t chunks) {
  const int64_t chunk_depth =
      round_up(ceil_div(panels_.depth, chunks), kGroupTerms * kRowsCodedTogether);
  pieces_.reserve(chunks + segments_.size());
  chunks_.reserve(chunks);
  chunks_.emplace_back();
  for (Segment rest : segments_) {
    while (rest.length > 0) {
      if (chunks_.back().depth == chunk_depth) {
        chunks_.push_back(
            {.first_piece = pieces_.size(), .start = chunks_.back().start + chunk_depth});
      }
      Chunk& chunk = chunks_.back();
      const int64_t length = std::min(rest.length, chunk_depth - chunk.depth);
      pieces_.push_back({rest.offset, length});
      ++chunk.pieces;
      chunk.depth += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }
}

bool Gemm::prefers_sharing_rows() const {
  // Each thread then reads all of the right side, and would have to widen it too.
  const int64_t rows = rows_in_batch_ / threads_.count();
  if (panels_.bits != 32 || rows <= kOneTile) return false;
  const bool are_panels_uneven =
      3 * round_up(panels_.count(), threads_.count()) >= 4 * panels_.count();
  // Otherwise the left rows and the result pass between the threads' caches, which is slower.
  constexpr int64_t kPassingCost = 4;
  const int64_t passed = rows_in_batch_ * (panels_.depth + panels_.columns);
  return are_panels_uneven || (rows >= 2 * kOneTile && kPassingCost * passed > panels_.floats());
}

void Gemm::cut_rows(int64_t most_rows) {
  const int64_t rows = rows_in_batch_;
  const int64_t batches = std::ssize(right_offsets_);
  const int64_t row_work = panels_.floats();
  row_blocks_ = ceil_div(rows, std::min(most_rows, kMostRowsInTask));
  const bool is_worth_sharing = batches * rows * row_work >= kWorkInTask / 2 || row_work >= 32768;
  if (is_worth_sharing && batches == 1 && prefers_sharing_rows()) {
    row_blocks_ = round_up(row_blocks_, threads_.count());
  }
  const int64_t panel_work = ceil_div(rows, row_blocks_) * panels_.depth * panels_.width;
  panel_runs_ = ceil_div(panels_.count(), ceil_div(kWorkInTask, panel_work));
  // A few tasks that the threads cannot share evenly would leave one of them idle.
  const auto is_uneven = [&] {
    const int64_t tasks = batches * row_blocks_ * panel_runs_;
    return tasks < 8 * threads_.count() && tasks % threads_.count() != 0;
  };
  while (is_worth_sharing && is_uneven()) {
    const bool has_panels = panel_runs_ < panels_.count();
    if (rows / (row_blocks_ + 1) >= (has_panels ? kFewestRows : 2 * kOneTile)) {
      ++row_blocks_;
    } else if (has_panels) {
      ++panel_runs_;
    } else {
      break;
    }
  }
  streams_left_ =
      row_blocks_ > threads_.count() && panels_.floats() <= processor().cache_floats / 4;
}

void Gemm::run(const float* left, const void* right, const Result& result,
               const Frame& frame) const {
  const auto run_task = [&](int64_t block, int64_t run, int worker, bool is_new_block) {
    const int64_t batch = block / row_blocks_;
    const int64_t first_row = rows_in_batch_ * block / row_blocks_;
    std::array<int64_t, kMostRowsInTask> room;
    const std::span offsets(room.data(), rows_in_batch_ * (block + 1) / row_blocks_ - first_row);
    rows_.list_offsets(first_row, offsets);
    if (pairing_ && is_new_block) {
      pairing_->prepare_left({left, offsets.data(), std::ssize(offsets), segments_}, frame, worker);
    }
    const int64_t end = even_share(panels_.count(), run + 1, panel_runs_);
    for (int64_t panel = even_share(panels_.count(), run, panel_runs_); panel < end; ++panel) {
      for (const Chunk& chunk : chunks_) {
        PanelProduct product = product_of(left, offsets, panels_.at(right, right_offsets_[batch]),
                                          result, first_row, panel, chunk);
        if (streams_left_) fetch_next_left(product, panel, chunk);
        multiply(product, panel, chunk, frame, worker);
      }
    }
  };
  threads_.for_groups(std::ssize(right_offsets_) * row_blocks_, panel_runs_, kWorkInTask, run_task);
}

void Gemm::multiply(PanelProduct& product, int64_t panel, const Chunk& chunk, const Frame& frame,
                    int worker) const {
  if (coded_ && rows_in_batch_ <= kMostRowsForCodes && segments_.size() == 1 &&
      multiply_codes(product, coded_->rows(panel, chunk.start, chunk.depth))) {
    return;
  }
  if (coded_) product.panel = coded_->decoded(panel, chunk.start, chunk.depth);
  pairing_ ? pairing_->multiply(product, chunk.start, frame, worker) : multiply_plainly(product);
}

void Gemm::run_block(const float* left, const void* right, const Result& result, int64_t first_row,
                     int64_t rows, int64_t panel) const {
  std::array<int64_t, kMostRowsInTask> room;
  for (int64_t done = 0; done < rows; done += kMostRowsInTask) {
    const std::span offsets(room.data(), std::min(kMostRowsInTask, rows - done));
    rows_.list_offsets(first_row + done, offsets);
    for (const Chunk& chunk : chunks_) {
      multiply_plainly(product_of(left, offsets, right, result, first_row + done, panel, chunk));
    }
  }
}

void Gemm::fetch_next_left(PanelProduct& product, int64_t panel, const Chunk& chunk) const {
  // The next block most likely follows this one. Each piece of the work fetches its share.
  const int64_t last_row = product.row_offsets[product.rows - 1];
  const int64_t span = last_row - product.row_offsets[0];
  if (span <= 0 || span > product.rows * panels_.depth) return;
  const int64_t done = panels_.offset_of(panel) + chunk.start * product.panel_step;
  product.upcoming = product.left + (last_row + segments_.back().offset + segments_.back().length +
                                     span * done / panels_.floats());
  product.upcoming_bytes =
      span * chunk.depth * product.panel_step / panels_.floats() * int64_t{sizeof(float)};
}

PanelProduct Gemm::product_of(const float* left, std::span<const int64_t> offsets,
                              const void* right, const Result& result, int64_t first_row,
                              int64_t panel, const Chunk& chunk) const {
  const int64_t rows = std::ssize(offsets);
  const int64_t step = panels_.step_in(panel);
  const int64_t part = panels_.offset_of(panel) + chunk.start * step;
  const int64_t next = part + chunk.depth * step;
  const bool is_last = &chunk == &chunks_.back();
  return {
      .left = left + panels_.group_of(panel) * group_step_,
      .row_offsets = offsets.data(),
      .rows = rows,
      .segments = std::span(pieces_).subspan(chunk.first_piece, chunk.pieces),
      .panel = panels_.at(right, part),
      .panel_type = panels_.dtype,
      .panel_step = step,
      .columns = panels_.columns_in(panel),
      .result = {result.data, result.row_step, is_last ? result.epilogue : nullptr, result.is_cold,
                 result.zeros, result.bytes},
      .first_row = first_row,
      .first_column = panel * panels_.width,
      .accumulates = chunk.start > 0,
      .is_result_cold = result.is_cold && (chunk.start == 0 || is_last),
      .may_turn = rows_in_batch_ >= kFewestRows,
      .upcoming = rows > kOneTile ? panels_.at(right, next < panels_.floats() ? next : 0) : nullptr,
      .upcoming_bytes = panels_.bytes(chunk.depth * step)};
}

}  // namespace infer::cpu
