#include "backends/cpu/winograd.h"

#include "backends/cpu/simd/gemm.h"
#include "backends/cpu/simd/winograd.h"

namespace infer::cpu {
namespace {

constexpr int64_t kPlanes = 36;
constexpr int64_t kSide = 4;
constexpr int64_t kMostTilesInBlock = 54;
constexpr int64_t kFewestTilesInBlock = 12;
/// Of one plane of transformed filters.
constexpr int64_t kChunkFloats = 2048;
constexpr int64_t kLineFloats = 16;

int64_t count_tiles(const Shape& output) {
  return output[0] * ceil_div(output[1], kSide) * ceil_div(output[2], kSide);
}

}  // namespace

bool Winograd::pays(const Window& window, const Strided& image, const Shape& output) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (window.axes.size() != 2 || !std::ranges::all_of(window.axes, is_plain) ||
      image.strides[3] != 1)
    return false;
  // Measured costs, in multiply-adds of one vector.
  constexpr double kInputTransform = 300;
  constexpr double kOutputTransform = 300;
  constexpr double kFilterTransform = 300;
  const auto tiles = double(count_tiles(output));
  const auto blocks = double(ceil_div(count_tiles(output), kMostTilesInBlock));
  const auto channels = double(image.shape[3]);
  const auto vectors = double(ceil_div(output[3], lanes()));
  const double fast = vectors * channels * (tiles * kPlanes + blocks * kFilterTransform) +
                      tiles * (double(ceil_div(image.shape[3], lanes())) * kInputTransform +
                               vectors * kOutputTransform);
  return fast < vectors * channels * 9 * double(output[0] * output[1] * output[2]);
}

Winograd::Winograd(const Threads& threads, const Strided& image, const Shape& output,
                   int64_t pad_top, int64_t pad_left, const PackedMatrix& filters)
    : threads_(threads),
      image_(image),
      output_(output),
      pad_top_(pad_top),
      pad_left_(pad_left),
      filters_(filters),
      tiles_(count_tiles(output)),
      blocks_(ceil_div(tiles_, kMostTilesInBlock)) {
  const Panels& panels = filters.panels();
  while (blocks_ * panels.count() % threads.count() != 0 &&
         tiles_ / (blocks_ + 1) >= kFewestTilesInBlock)
    ++blocks_;
  block_rows_ = ceil_div(tiles_, blocks_) | 1;
  const int64_t channels = image.shape[3];
  chunk_ = round_up(ceil_div(channels, ceil_div(channels * panels.step_in(0), kChunkFloats)),
                    panels.lanes);
  for (int64_t row = 0; row < block_rows_; ++row) row_offsets_.push_back(row * chunk_);
  factors_ = scratch_.add(kPlanes * (chunk_ * panels.step_in(0) + kLineFloats), threads.count());
  products_ = scratch_.add(kPlanes * block_rows_ * panels.step_in(0), threads.count());
  inputs_ = scratch_.add(round_up(channels, chunk_) * kPlanes * block_rows_, threads.count());
}

Winograd::TilePlace Winograd::place_of(int64_t tile) const {
  const int64_t across = ceil_div(output_[2], kSide);
  const int64_t down = ceil_div(output_[1], kSide);
  return {tile / across / down, tile / across % down * kSide, tile % across * kSide};
}

void Winograd::run(const Frame& frame, const Result& result) const {
  const auto run_task = [&](int64_t block, int64_t panel, int worker, bool is_new) {
    float* const inputs = inputs_.in(frame, worker);
    for (int64_t tile = first_tile(block); is_new && tile < first_tile(block + 1); ++tile) {
      transform_tile(pointer<float>(frame.inputs[0]), tile,
                     inputs + (tile - first_tile(block)) * chunk_);
    }
    multiply_block(frame, inputs, block, panel, result, worker);
  };
  threads_.for_groups(blocks_, filters_.panels().count(), filters_.panels().floats() * block_rows_,
                      run_task);
}

void Winograd::transform_tile(const float* input, int64_t tile, float* to) const {
  const auto [image, top, left] = place_of(tile);
  const int64_t channels = image_.shape[3];
  const int64_t plane_step = block_rows_ * chunk_;
  for (int64_t start = 0; start < channels; start += chunk_, to += kPlanes * plane_step) {
    const InputPatch patch{input + image * image_.strides[0] + start,
                           image_.strides[1],
                           image_.strides[2],
                           image_.shape[1],
                           image_.shape[2],
                           top - pad_top_,
                           left - pad_left_};
    transform_input(patch, std::min(chunk_, channels - start), to, plane_step);
  }
}

void Winograd::multiply_block(const Frame& frame, const float* inputs, int64_t block, int64_t panel,
                              const Result& result, int worker) const {
  const Panels& panels = filters_.panels();
  const int64_t channels = image_.shape[3];
  const int64_t step = panels.step_in(panel);
  const int64_t tiles = first_tile(block + 1) - first_tile(block);
  const int64_t factor_step = chunk_ * step + kLineFloats;
  float* const factors = factors_.in(frame, worker);
  float* const products = products_.in(frame, worker);

  for (int64_t start = 0; start < channels; start += chunk_) {
    const Segment segment{0, std::min(chunk_, channels - start)};
    const int64_t taps = panels.offset_of(panel) + start * step;
    const int64_t count = segment.length * step;
    const void* const stored = panels.at(filters_.data(), taps);
    if (panels.dtype == DType::F32) {
      transform_filters(static_cast<const float*>(stored), channels * step, count, factors,
                        factor_step);
    } else {
      transform_filters(widened(panels.dtype, stored, 9, channels * step, count), count, count,
                        factors, factor_step);
    }
    // Meanwhile each plane fetches a quarter of one tap of the next chunk.
    const bool is_last = start + chunk_ >= channels;
    const int64_t next = is_last ? panels.offset_of((panel + 1) % panels.count()) : taps + count;
    const int64_t quarter = chunk_ * step / 4;
    for (int64_t plane = 0; plane < kPlanes; ++plane, inputs += block_rows_ * chunk_) {
      multiply_panel({.left = inputs,
                      .row_offsets = row_offsets_.data(),
                      .rows = tiles,
                      .segments = {&segment, 1},
                      .panel = factors + plane * factor_step,
                      .panel_step = step,
                      .columns = step,
                      .result = {products + plane * block_rows_ * step, step},
                      .accumulates = start > 0,
                      .upcoming = panels.at(filters_.data(), next + plane / 4 * channels * step +
                                                                 plane % 4 * quarter),
                      .upcoming_bytes = quarter * int64_t(size_of(panels.dtype))});
    }
  }

  for (int64_t row = 0; row < tiles; ++row) {
    const auto [image, top, left] = place_of(first_tile(block) + row);
    transform_output(products + row * step, block_rows_ * step,
                     {.result = result,
                      .first_row = (image * output_[1] + top) * output_[2] + left,
                      .image_width = output_[2],
                      .height = std::min(kSide, output_[1] - top),
                      .width = std::min(kSide, output_[2] - left),
                      .first_column = panel * panels.width,
                      .columns = panels.columns_in(panel)});
  }
}

}  // namespace infer::cpu
