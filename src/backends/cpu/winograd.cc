#include "backends/cpu/winograd.h"

#include <numeric>

#include "backends/cpu/processor.h"
#include "backends/cpu/simd/gemm.h"

namespace infer::cpu {
namespace {

constexpr int64_t kLineFloats = 16;

// The transformed filters of a chunk, and the inputs and products of a block, share the L2 cache.
int64_t chunk_floats() { return processor().cache_floats * 9 / 32; }
int64_t block_floats() { return processor().cache_floats / 2; }

}  // namespace

int64_t Winograd::Axis::tiles() const {
  const int64_t span = side * dilation;
  return output_length / span * dilation + std::min(dilation, output_length % span);
}

Winograd::Position::Position(const Axis& axis, int64_t tile)
    : phase(tile % axis.dilation), pixel((tile - phase) * axis.side + phase) {}

bool Winograd::Position::advance(const Axis& axis) {
  ++pixel;
  if (++phase == axis.dilation) pixel += std::exchange(phase, 0) * (axis.side - 1);
  if (pixel < axis.output_length) return true;
  pixel = phase = 0;
  return false;
}

bool Winograd::applies_to(const Window& window) {
  const auto strides = [](const WindowAxis& axis) { return axis.stride != 1; };
  return window.axes.size() <= 2 && volume(window.sizes()) > 1 &&
         std::ranges::none_of(window.axes, strides);
}

std::optional<Winograd> Winograd::plan(const Threads& threads, const Window& window,
                                       const BoundOperands& operands, const PackedMatrix& filters) {
  const Strided& image = operands.inputs[0];
  const Shape& output = operands.outputs[0];
  if (!applies_to(window) || image.strides.back() != 1) return std::nullopt;
  std::array<Axis, 2> axes;
  const Shape output_steps = row_major_strides({output.begin(), output.end() - 1});
  for (size_t i = 0; i < window.axes.size(); ++i) {
    const WindowAxis& axis = window.axes[i];
    if (axis.dilation > output[i + 1]) return std::nullopt;
    axes[i] = {axis.size,          axis.dilation,        operands.sizes(axis.pad_before),
               image.shape[i + 1], image.strides[i + 1], output[i + 1],
               output_steps[i + 1]};
  }
  if (axes[1].window == 1) std::swap(axes[0], axes[1]);
  Winograd winograd(threads, image, axes[0], axes[1], filters);
  if (!winograd.choose_method()) return std::nullopt;
  winograd.divide_work();
  return winograd;
}

TileForm Winograd::form_for(const Axis& down, const Axis& across) {
  if (down.window > 1) return {true, 3};
  const auto products = [&](const TileForm& form) {
    Axis axis = across;
    axis.side = form.side();
    return axis.tiles() * ceil_div(axis.window, form.taps);
  };
  return std::ranges::min({TileForm{false, 3}, TileForm{false, 4}, TileForm{false, 5}}, {},
                          products);
}

Winograd::Winograd(const Threads& threads, const Strided& image, Axis down, Axis across,
                   const PackedMatrix& filters)
    : threads_(threads),
      form_(form_for(down, across)),
      down_(down),
      across_(across),
      filters_(&filters),
      channels_(image.shape.back()),
      image_step_(image.strides[0]) {
  for (Axis* const axis : {&down_, &across_}) {
    if (axis->window == 1) continue;
    axis->taps = form_.taps;
    axis->side = form_.side();
  }
  depth_ = down_.parts() * across_.parts() * channels_;
  tiles_ = image.shape[0] * down_.tiles() * across_.tiles();
  const int64_t tile_floats = form_.planes() * (depth_ + filters.panels().width);
  blocks_ = ceil_div(tiles_, std::clamp<int64_t>(block_floats() / tile_floats, 54, 192));
}

bool Winograd::choose_method() {
  // Measured costs for one vector of one plane, in multiply-adds.
  constexpr double kInput = 8;
  constexpr double kOutput = 8;
  constexpr double kStoredFilter = 8;
  constexpr double kFourTilesInRegisters = 6;
  const Panels& panels = filters_->panels();
  const auto vectors = double(ceil_div(panels.columns, panels.lanes));
  const auto input_vectors =
      double(down_.parts() * across_.parts() * ceil_div(channels_, panels.lanes));
  const double stored = double(tiles_) + double(blocks_) * kStoredFilter;
  const double in_registers = double(ceil_div(tiles_, FewTiles::kTiles)) * kFourTilesInRegisters;
  uses_registers_ = in_registers < stored && down_.window == 3 && across_.window == 3 &&
                    has_registers_for_few_tiles();
  const double fast = double(tiles_) * (vectors * kOutput + input_vectors * kInput) +
                      vectors * double(depth_) * (uses_registers_ ? in_registers : stored);
  const int64_t pixels =
      tiles_ / (down_.tiles() * across_.tiles()) * down_.output_length * across_.output_length;
  return 1.1 * double(form_.planes()) * fast < double(pixels) * double(panels.depth) * vectors;
}

void Winograd::divide_work() {
  const Panels& panels = filters_->panels();
  const int64_t step = panels.step_in(0);
  // Threads that share the tiles each transform all the filters, and those that share the columns
  // each transform all the inputs.
  const int64_t threads = threads_.count();
  if (tiles_ / round_up(blocks_, threads) * 2 > panels.columns || blocks_ > 4 * threads) {
    blocks_ = std::min(round_up(blocks_, threads), tiles_);
  }
  cut_strips(threads / std::gcd(threads, blocks_));
  block_rows_ = ceil_div(tiles_, blocks_) | 1;
  chunk_depth_ = round_up(
      ceil_div(depth_, ceil_div(depth_ * step * form_.planes(), chunk_floats())), panels.lanes);
  if (uses_registers_) {
    block_rows_ = round_up(ceil_div(tiles_, blocks_), FewTiles::kTiles) | 1;
    chunk_depth_ = FewTiles::kChannels;
  }
  for (int64_t at = 0; at < depth_;) {
    if (at % chunk_depth_ == 0) chunks_.emplace_back();
    const int64_t part = at / channels_;
    const int64_t count = std::min(channels_ - at % channels_, chunk_depth_ - at % chunk_depth_);
    chunks_.back().push_back({part / across_.parts() * down_.taps,
                              part % across_.parts() * across_.taps, at % channels_, count,
                              at % chunk_depth_});
    at += count;
  }
  for (int64_t row = 0; row < block_rows_; ++row) row_offsets_.push_back(row * chunk_depth_);
  factors_ = scratch_.add(
      uses_registers_ ? 0 : form_.planes() * (chunk_depth_ * step + kLineFloats), threads_.count());
  products_ = scratch_.add(form_.planes() * block_rows_ * step, threads_.count());
  inputs_ =
      scratch_.add(form_.planes() * block_rows_ * round_up(depth_, chunk_depth_), threads_.count());
}

/// Each share of the columns gets as many strips as any other, if need be with empty ones.
void Winograd::cut_strips(int64_t shares) {
  const Panels& panels = filters_->panels();
  const int64_t vectors = ceil_div(panels.columns, panels.lanes);
  std::vector<std::vector<Strip>> lists(shares);
  size_t most = 0;
  for (int64_t share = 0, at = 0; share < shares; ++share) {
    for (const int64_t end = vectors * (share + 1) / shares * panels.lanes; at < end;) {
      const int64_t first = at % panels.width;
      at += lists[share]
                .emplace_back(
                    Strip{at / panels.width, first, std::min(panels.width - first, end - at)})
                .width;
    }
    most = std::max(most, lists[share].size());
  }
  for (std::vector<Strip>& list : lists) {
    list.resize(most);
    strips_.insert(strips_.end(), list.begin(), list.end());
  }
}

Winograd::Place Winograd::place_of(int64_t tile) const {
  const int64_t line = tile / across_.tiles();
  return {line / down_.tiles(), {down_, line % down_.tiles()}, {across_, tile % across_.tiles()}};
}

void Winograd::advance(Place& place) const {
  if (!place.across.advance(across_) && !place.down.advance(down_)) ++place.image;
}

FilterPatch Winograd::filter_patch(const Piece& piece, const Strip& strip) const {
  const Panels& panels = filters_->panels();
  FilterPatch patch{form_, panels.dtype, panels.step_in(strip.panel), {}};
  for (int64_t tap = 0; tap < down_.taps * across_.taps; ++tap) {
    const int64_t y = piece.first_tap_down + tap / across_.taps;
    const int64_t x = piece.first_tap_across + tap % across_.taps;
    if (y >= down_.window || x >= across_.window) continue;
    const int64_t row = (y * across_.window + x) * channels_ + piece.first_channel;
    patch.taps[tap] =
        panels.at(filters_->data(), panels.offset_of(strip.panel) + row * patch.step + strip.first);
  }
  return patch;
}

void Winograd::run(const Frame& frame, const Result& result) const {
  const auto run_task = [&](int64_t block, int64_t number, int worker, bool is_new) {
    const int64_t first = first_tile(block);
    const int64_t tiles = first_tile(block + 1) - first;
    float* const inputs = inputs_.in(frame, worker);
    Place place = place_of(first);
    for (int64_t row = 0; is_new && row < tiles; ++row, advance(place)) {
      transform_tile(pointer<float>(frame.inputs[0]), place, inputs + row * chunk_depth_);
    }
    const Strip& strip = strips_[number];
    if (strip.width == 0) return;
    uses_registers_ ? multiply_in_registers(frame, tiles, strip, worker)
                    : multiply_block(frame, tiles, strip, worker);
    finish_block(products_.in(frame, worker), block, strip, result);
  };
  threads_.for_groups(blocks_, std::ssize(strips_), depth_ * form_.planes() * block_rows_,
                      run_task);
}

void Winograd::transform_tile(const float* input, const Place& place, float* to) const {
  const int64_t plane_step = block_rows_ * chunk_depth_;
  for (const Chunk& chunk : chunks_) {
    for (const Piece& piece : chunk) {
      InputPatch patch{form_.is_square, input, place.image * image_step_ + piece.first_channel};
      const auto enter = [&](const Axis& axis, int64_t start, int64_t tap) -> InputPatch::Span {
        const int64_t first = start - axis.padding + tap * axis.dilation;
        patch.offset += first * axis.input_step;
        const bool is_inside =
            first >= 0 && first + (form_.points() - 1) * axis.dilation < axis.input_length;
        if (is_inside) return {axis.dilation * axis.input_step, 0, form_.points()};
        return {axis.dilation * axis.input_step, ceil_div(-first, axis.dilation),
                ceil_div(axis.input_length - first, axis.dilation)};
      };
      patch.down = enter(down_, place.down.pixel, piece.first_tap_down);
      patch.across = enter(across_, place.across.pixel, piece.first_tap_across);
      transform_input(patch, piece.channels, to + piece.position, plane_step);
    }
    to += form_.planes() * plane_step;
  }
}

void Winograd::multiply_block(const Frame& frame, int64_t tiles, const Strip& strip,
                              int worker) const {
  const Panels& panels = filters_->panels();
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
    // Meanwhile each plane fetches its share of one tap of the next piece.
    const bool is_last = &chunk == &chunks_.back();
    const Piece& piece = (is_last ? chunks_.front() : *(&chunk + 1)).front();
    const FilterPatch next = filter_patch(piece, is_last ? after(strip) : strip);
    const int64_t shares = form_.planes() / (down_.taps * across_.taps);
    const int64_t share = piece.channels * next.step / shares;

    const Segment segment{0, chunk.back().position + chunk.back().channels};
    for (int64_t plane = 0; plane < form_.planes(); ++plane, inputs += block_rows_ * chunk_depth_) {
      const void* const tap = next.taps[plane / shares];
      multiply_panel({.left = inputs,
                      .row_offsets = row_offsets_.data(),
                      .rows = tiles,
                      .segments = {&segment, 1},
                      .panel = factors + plane * factor_step,
                      .panel_step = step,
                      .columns = step,
                      .result = {products + plane * block_rows_ * step, step},
                      .accumulates = &chunk != &chunks_.front(),
                      .upcoming = tap ? panels.at(tap, plane % shares * share) : nullptr,
                      .upcoming_bytes = share * int64_t(size_of(panels.dtype))});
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
           .inputs = inputs_.in(frame, worker) + start * form_.planes() * block_rows_ +
                     tile * chunk_depth_,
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
  const int64_t step = strip.width;
  const auto leave = [](const Axis& axis, int64_t start) -> OutputPatch::Span {
    const int64_t left = axis.output_length - start;
    return {axis.dilation * axis.output_step,
            left > (axis.side - 1) * axis.dilation
                ? axis.side
                : std::min(axis.side, ceil_div(left, axis.dilation))};
  };
  Place place = place_of(first_tile(block));
  for (int64_t left = first_tile(block + 1) - first_tile(block); left > 0;
       --left, products += step, advance(place)) {
    const int64_t down = place.down.pixel;
    const int64_t across = place.across.pixel;
    transform_output(products, block_rows_ * step,
                     {.form = form_,
                      .result = result,
                      .first_row = place.image * down_.output_length * across_.output_length +
                                   down * down_.output_step + across * across_.output_step,
                      .down = leave(down_, down),
                      .across = leave(across_, across),
                      .first_column = strip.panel * panels.width + strip.first,
                      .columns = std::min(step, panels.columns_in(strip.panel) - strip.first)});
  }
}

}  // namespace infer::cpu
