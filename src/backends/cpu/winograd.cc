#include "backends/cpu/winograd.h"

#include <cmath>
#include <numeric>

#include "backends/cpu/pairing.h"
#include "backends/cpu/processor.h"
#include "backends/cpu/simd/gemm.h"

namespace infer::cpu {
namespace {

constexpr int64_t kLineFloats = 16;

// The transformed filters of a chunk, and the inputs and products of a block, share the L2 cache.
int64_t chunk_floats() { return processor().cache_floats * 9 / 32; }
int64_t block_floats() { return processor().cache_floats / 2; }

}  // namespace

std::optional<Winograd> Winograd::plan(const Threads& threads, const Window& window,
                                       const BoundOperands& operands, const PackedMatrix& filters) {
  const Strided& image = operands.inputs[0];
  const Shape& output = operands.outputs[0];
  if (!WinogradTiles::can_serve(window) || image.strides.back() != 1 || filters.is_whole()) {
    return std::nullopt;
  }
  Winograd winograd(threads, {window, image, output, operands.sizes},
                    image.shape.back() / filters.panels().groups, filters);
  if (!winograd.choose_method(volume(output) / output.back())) return std::nullopt;
  winograd.divide_work();
  return winograd;
}

Winograd::Winograd(const Threads& threads, WinogradTiles tiles, int64_t channels,
                   const PackedMatrix& filters)
    : threads_(threads),
      tiles_(std::move(tiles)),
      planes_(tiles_.form().planes()),
      filters_(&filters),
      channels_(channels),
      depth_(std::ssize(tiles_.parts()) * channels),
      blocks_(ceil_div(tiles_.count(), std::clamp<int64_t>(block_floats() / planes_ /
                                                               (depth_ + filters.panels().width),
                                                           54, 192))) {}

bool Winograd::choose_method(int64_t pixels) {
  // Measured costs for one vector of one plane, in multiply-adds.
  constexpr double kInput = 8;
  constexpr double kOutput = 8;
  constexpr double kStoredFilter = 8;
  constexpr double kFourTilesInRegisters = 6;
  const Panels& panels = filters_->panels();
  const auto vectors = double(panels.padded_columns()) / double(panels.lanes * panels.groups);
  const auto input_vectors = double(std::ssize(tiles_.parts()) * ceil_div(channels_, panels.lanes));
  const auto tiles = double(tiles_.count());
  const double stored = tiles + double(blocks_) * kStoredFilter;
  const double in_registers = std::ceil(tiles / FewTiles::kTiles) * kFourTilesInRegisters;
  const bool is_three_by_three =
      tiles_.form().is_square && panels.depth == 9 * channels_ && depth_ == channels_;
  uses_registers_ = in_registers < stored && is_three_by_three && has_registers_for_few_tiles();
  const double fast = tiles * (vectors * kOutput + input_vectors * kInput) +
                      vectors * double(depth_) * (uses_registers_ ? in_registers : stored);
  if (4 * panels.columns <= panels.lanes) return false;  // Such a product has a kernel of its own.
  const double margin =
      std::max(1.1, pixels >= 100 && panels.groups == 1 ? Pairing::gain(panels) : 1);
  return margin * double(planes_) * fast < double(pixels) * double(panels.depth) * vectors;
}

void Winograd::divide_work() {
  const Panels& panels = filters_->panels();
  const int64_t step = panels.step_in(0);
  // Threads that share the tiles each transform all the filters, and those that share the columns
  // each transform all the inputs.
  const int64_t threads = panels.groups == 1 ? threads_.count() : 1;  // Or else they share groups.
  is_narrow_ = panels.groups == 1 && panels.columns < 2 * panels.lanes && tiles_.count() >= 128;
  if (is_narrow_ || tiles_.count() / round_up(blocks_, threads) * 2 > panels.columns ||
      blocks_ > 4 * threads) {
    blocks_ = std::min(round_up(blocks_, threads), tiles_.count());
  }
  cut_strips(is_narrow_ ? 1 : threads / std::gcd(threads, blocks_));
  streams_images_ =
      panels.groups == 1 && blocks_ > threads && panels.floats() <= processor().cache_floats / 4;
  block_rows_ = ceil_div(tiles_.count(), blocks_) | 1;
  chunk_depth_ =
      round_up(ceil_div(depth_, ceil_div(depth_ * step * planes_, chunk_floats())), panels.lanes);
  if (uses_registers_) {
    block_rows_ = round_up(ceil_div(tiles_.count(), blocks_), FewTiles::kTiles) | 1;
    chunk_depth_ = FewTiles::kChannels;
  }
  for (int64_t at = 0; at < depth_;) {
    if (at % chunk_depth_ == 0) chunks_.emplace_back();
    const int64_t count = std::min(channels_ - at % channels_, chunk_depth_ - at % chunk_depth_);
    chunks_.back().push_back(
        {tiles_.parts()[at / channels_], at % channels_, count, at % chunk_depth_});
    at += count;
  }
  for (int64_t row = 0; row < block_rows_; ++row) row_offsets_.push_back(row * chunk_depth_);
  factors_ = scratch_.add(uses_registers_ ? 0 : planes_ * (chunk_depth_ * step + kLineFloats),
                          threads_.count());
  products_ = scratch_.add(planes_ * block_rows_ * step, threads_.count());
  inputs_ = scratch_.add(planes_ * block_rows_ * round_up(depth_, chunk_depth_), threads_.count());
}

/// Each share of the columns gets as many strips as any other, if need be with empty ones.
void Winograd::cut_strips(int64_t shares) {
  const Panels& panels = filters_->panels();
  const int64_t vectors = panels.padded_columns() / panels.lanes;
  const int64_t width = round_up(panels.width, panels.lanes);
  std::vector<std::vector<Strip>> lists(shares);
  size_t most = 0;
  for (int64_t share = 0, at = 0; share < shares; ++share) {
    for (const int64_t end = vectors * (share + 1) / shares * panels.lanes; at < end;) {
      const Strip strip{at / width, at % width, std::min(width - at % width, end - at)};
      lists[share].push_back(strip);
      at += strip.width;
    }
    most = std::max(most, lists[share].size());
  }
  for (std::vector<Strip>& list : lists) {
    list.resize(most);
    strips_.insert(strips_.end(), list.begin(), list.end());
  }
}

FilterPatch Winograd::filter_patch(const Piece& piece, const Strip& strip) const {
  const Panels& panels = filters_->panels();
  FilterPatch patch{tiles_.form(), panels.dtype, panels.step_in(strip.panel), {}};
  for (int tap = 0; tap < patch.form.all_taps(); ++tap) {
    if (const auto number = tiles_.tap_of(piece.part, tap)) {
      const int64_t row = *number * channels_ + piece.first_channel;
      patch.taps[tap] = panels.at(filters_->data(),
                                  panels.offset_of(strip.panel) + row * patch.step + strip.first);
    }
  }
  return patch;
}

void Winograd::run(const Frame& frame, const Result& result) const {
  const int64_t groups = filters_->panels().groups;
  const int64_t strips = std::ssize(strips_) / groups;
  const auto run_task = [&](int64_t block_and_group, int64_t number, int worker, bool is_new) {
    const int64_t block = block_and_group / groups;
    const int64_t group = block_and_group % groups;
    const int64_t first = first_tile(block);
    const int64_t tiles = first_tile(block + 1) - first;
    float* const inputs = inputs_.in(frame, worker);
    auto place = tiles_.place_of(first);
    for (int64_t row = 0; is_new && row < tiles; ++row, tiles_.advance(place)) {
      transform_tile(pointer<float>(frame.inputs[0]) + group * channels_, place,
                     inputs + row * chunk_depth_);
    }
    const Strip& strip = strips_[group * strips + number];
    if (strip.width == 0) return;
    uses_registers_ ? multiply_in_registers(frame, tiles, strip, worker)
                    : multiply_block(frame, tiles, strip, worker,
                                     streams_images_ ? upcoming_images(frame, result, block, number)
                                                     : Upcoming{});
    finish_block(products_.in(frame, worker), block, strip, result);
  };
  threads_.for_groups(blocks_ * groups, strips, depth_ * planes_ * block_rows_, run_task);
}

Upcoming Winograd::upcoming_images(const Frame& frame, const Result& result, int64_t block,
                                   int64_t strip) const {
  const auto place = [&](int64_t number) {
    return tiles_.place_of(std::min(first_tile(number), tiles_.count() - 1));
  };
  const auto input_at = [&](int64_t number) {
    const InputPatch patch = tiles_.input_patch(nullptr, place(number), {});
    return patch.offset +
           (patch.is_square ? 2 * patch.down.step : 0);  // Past the lines already read.
  };
  Upcoming upcoming;
  const auto add = [&](const float* data, int64_t first, int64_t end) {
    const int64_t share = std::clamp<int64_t>(end - first, 0, block_floats()) / std::ssize(strips_);
    upcoming.add(data + (first + strip * share), share * int64_t{sizeof(float)});
  };
  const int64_t first_row = tiles_.output_patch(place(block)).first_row;
  const int64_t end_row = tiles_.output_patch(place(block + 1)).first_row;
  add(result.data, first_row * result.row_step, end_row * result.row_step);
  if (const Tile* residual = result.epilogue->residual()) {
    add(residual->data, first_row * residual->row_step, end_row * residual->row_step);
  }
  add(pointer<float>(frame.inputs[0]), input_at(block + 1), input_at(block + 2));
  return upcoming;
}

void Winograd::transform_tile(const float* input, const WinogradTiles::Place& place,
                              float* to) const {
  const int64_t plane_step = block_rows_ * chunk_depth_;
  for (const Chunk& chunk : chunks_) {
    for (const Piece& piece : chunk) {
      const InputPatch patch = tiles_.input_patch(input + piece.first_channel, place, piece.part);
      transform_input(patch, piece.channels, to + piece.position, plane_step);
    }
    to += planes_ * plane_step;
  }
}

void Winograd::multiply_block(const Frame& frame, int64_t tiles, const Strip& strip, int worker,
                              Upcoming upcoming) const {
  const int64_t step = strip.width;
  const int64_t factor_step = chunk_depth_ * step + kLineFloats;
  const float* inputs = inputs_.in(frame, worker);
  float* const factors = factors_.in(frame, worker);
  float* const products = products_.in(frame, worker);
  for (const Chunk& chunk : chunks_) {
    for (const Piece& piece : chunk) {
      transform_filters(filter_patch(piece, strip), piece.channels, step,
                        factors + piece.position * step, factor_step);
    }
    if (!streams_images_) {
      const bool is_last = &chunk == &chunks_.back();
      const Piece& piece = (is_last ? chunks_.front() : *(&chunk + 1)).front();
      const FilterPatch next = filter_patch(piece, is_last ? after(strip) : strip);
      upcoming = {};
      for (const void* tap : next.taps) {
        if (tap) upcoming.add(tap, piece.channels * next.step * int64_t(size_of(next.dtype)));
      }
    }
    const int64_t done = streams_images_ ? planes_ * (&chunk - chunks_.data()) : 0;
    const int64_t all = streams_images_ ? planes_ * std::ssize(chunks_) : planes_;
    const Segment segment{0, chunk.back().position + chunk.back().channels};
    for (int64_t plane = 0; plane < planes_; ++plane, inputs += block_rows_ * chunk_depth_) {
      const auto [ahead, bytes] = upcoming.share(done + plane, all);
      multiply_panel({.left = inputs,
                      .row_offsets = row_offsets_.data(),
                      .rows = tiles,
                      .segments = {&segment, 1},
                      .panel = factors + plane * factor_step,
                      .panel_step = step,
                      .columns = columns_in(strip),
                      .result = {products + plane * block_rows_ * step, step},
                      .accumulates = &chunk != &chunks_.front(),
                      .may_turn = is_narrow_,
                      .upcoming = ahead,
                      .upcoming_bytes = bytes});
    }
  }
}

void Winograd::multiply_in_registers(const Frame& frame, int64_t tiles, const Strip& strip,
                                     int worker) const {
  const Panels& panels = filters_->panels();
  const int64_t step = panels.step_in(strip.panel);
  // Tiles beyond the last are multiplied too, whatever their memory holds, and never read.
  for (int64_t start = 0; start < channels_; start += chunk_depth_) {
    const int64_t taps = panels.offset_of(strip.panel) + start * step;
    const bool is_last = start + chunk_depth_ >= channels_;
    for (int64_t tile = 0; tile < tiles; tile += FewTiles::kTiles) {
      multiply_few_tiles(
          {.dtype = panels.dtype,
           .taps = panels.at(filters_->data(), taps + strip.first),
           .tap_step = channels_ * step,
           .step = step,
           .columns = strip.width,
           .channels = std::min(chunk_depth_, channels_ - start),
           .inputs =
               inputs_.in(frame, worker) + start * planes_ * block_rows_ + tile * chunk_depth_,
           .input_plane_step = block_rows_ * chunk_depth_,
           .products = products_.in(frame, worker) + tile * strip.width,
           .product_plane_step = block_rows_ * strip.width,
           .accumulates = start > 0,
           .upcoming = panels.at(filters_->data(), is_last ? panels.offset_of(after(strip).panel)
                                                           : taps + chunk_depth_ * step)});
    }
  }
}

void Winograd::finish_block(const float* products, int64_t block, const Strip& strip,
                            const Result& result) const {
  const Panels& panels = filters_->panels();
  auto place = tiles_.place_of(first_tile(block));
  for (int64_t left = first_tile(block + 1) - first_tile(block); left > 0;
       --left, products += strip.width, tiles_.advance(place)) {
    transform_output(products, block_rows_ * strip.width, tiles_.output_patch(place), result,
                     strip.panel * panels.width + strip.first, columns_in(strip));
  }
}

}  // namespace infer::cpu
