#include "ops/sample.h"

#include <cmath>
#include <limits>

#include "core/element_type.h"
#include "ops/checks.h"

namespace infer {
namespace {

/// A position on one or more axes of an image, as an offset in elements, and its weight.
template <class T>
struct Tap {
  int64_t offset;
  T weight;
};

template <class T>
using Taps = std::span<const Tap<T>>;

/// One axis of an image.
struct Extent {
  int64_t length;
  int64_t stride;
};

template <int kChannels, class T, class List, class Combine>
void blend_some(T* pixel, const T* image, const List& rows, const List& columns, T start,
                Combine combine) {
  std::array<T, kChannels> totals;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  totals.fill(start);
  for (const Tap<T>& row : rows) {
    for (const Tap<T>& column : columns) {
      const T weight = row.weight * column.weight;
      const T* const source = image + row.offset + column.offset;
#pragma GCC unroll 32
      for (int c = 0; c < kChannels; ++c) totals[c] = combine(totals[c], weight * source[c]);
    }
  }
#pragma GCC unroll 32
  for (int c = 0; c < kChannels; ++c) pixel[c] = totals[c];
}

/// Combines the weighted pixels where the rows cross the columns, as many channels at a time as
/// fit in registers.
template <class T, class List, class Combine = std::plus<T>>
void blend(std::span<T> pixel, const T* image, const List& rows, const List& columns, T start = 0,
           Combine combine = {}) {
  size_t done = 0;
  const auto take = [&]<int kChannels>() {
    for (; done + kChannels <= pixel.size(); done += kChannels) {
      blend_some<kChannels>(&pixel[done], image + done, rows, columns, start, combine);
    }
  };
  take.template operator()<32>();
  take.template operator()<4>();
  take.template operator()<3>();
  take.template operator()<1>();
}

/// Mirrors a position that lies outside. The outer pixels are repeated, or are themselves the
/// mirror.
int64_t reflected(int64_t at, int64_t length, bool repeats) {
  const int64_t period = std::max<int64_t>(2 * length - (repeats ? 0 : 2), 1);
  at = (at % period + period) % period;
  return at < length ? at : period - at - (repeats ? 1 : 0);
}

template <class T>
T cubic_weight(T distance) {
  constexpr T kA = -0.75;
  return distance <= 1 ? ((kA + 2) * distance - (kA + 3)) * distance * distance + 1
                       : kA * (((distance - 5) * distance + 8) * distance - 4);
}

template <class T>
T in_pixels(Sample::Scale scale, T coordinate, Extent axis) {
  const auto length = static_cast<T>(axis.length);
  switch (scale) {
    case Sample::Scale::Edges: return ((coordinate + 1) * length - 1) / 2;
    case Sample::Scale::Centres: return length > 1 ? (coordinate + 1) / 2 * (length - 1) : 0;
    default: return coordinate;
  }
}

/// Lists the taps of one coordinate, and returns the end of the list.
template <class T>
Tap<T>* list_taps(const Sample& op, T coordinate, Extent axis, Tap<T>* next) {
  using Scale = Sample::Scale;
  if (std::isnan(coordinate)) {
    *next = {0, coordinate};
    return next + 1;
  }
  coordinate = std::clamp<T>(in_pixels(op.scale, coordinate, axis), -0x1p60, 0x1p60);
  auto below = static_cast<int64_t>(coordinate);
  below -= coordinate < static_cast<T>(below) ? 1 : 0;
  const T fraction = coordinate - static_cast<T>(below);
  const auto add = [&](int64_t at, T weight) {
    if (at < 0 || at >= axis.length) {
      if (op.outside == Sample::Outside::Zeros) return;
      at = op.outside == Sample::Outside::Edge
               ? std::clamp<int64_t>(at, 0, axis.length - 1)
               : reflected(at, axis.length, op.scale != Scale::Centres);
    }
    *next++ = {at * axis.stride, weight};
  };
  if (op.method == Sample::Method::Linear) {
    add(below, 1 - fraction);
    add(below + 1, fraction);
  } else if (op.method == Sample::Method::Nearest) {
    add(static_cast<int64_t>(std::rint(coordinate)), 1);
  } else {
    for (int i = -1; i <= 2; ++i) add(below + i, cubic_weight(std::abs(T(i) - fraction)));
  }
  return next;
}

template <class T>
void sample_point(const Sample& op, std::span<const Extent> axes, const T* image, const T* point,
                  std::span<T> pixel) {
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)
  std::array<Tap<T>, 4> columns;
  std::array<Tap<T>, 1 << 2 * (Sample::kMostAxes - 1)> rows;
  // NOLINTEND(cppcoreguidelines-pro-type-member-init)
  size_t row_count = 1;
  rows[0] = {0, 1};
  if (axes.size() > 1) row_count = list_taps(op, point[1], axes[1], rows.data()) - rows.data();
  for (size_t axis = 2; axis < axes.size(); ++axis) {
    const size_t count = list_taps(op, point[axis], axes[axis], columns.data()) - columns.data();
    for (size_t i = row_count * count; i-- > 0;) {
      const auto [row, column] = std::pair(rows[i / count], columns[i % count]);
      rows[i] = {row.offset + column.offset, row.weight * column.weight};
    }
    row_count *= count;
  }
  const Tap<T>* const end = list_taps(op, point[0], axes[0], columns.data());
  blend(pixel, image, Taps<T>(rows.data(), row_count), Taps<T>(columns.data(), end));
}

/// The usual case, with no lists to build. Returns false if the point is not among four pixels.
template <class T>
bool sample_inside_plane(const Sample& op, std::span<const Extent> axes, const T* image,
                         const T* point, std::span<T> pixel) {
  if (op.method != Sample::Method::Linear || axes.size() != 2) return false;
  const T x = in_pixels(op.scale, point[0], axes[0]);
  const T y = in_pixels(op.scale, point[1], axes[1]);
  if (!(x >= 0 && y >= 0 && x < T(axes[0].length - 1) && y < T(axes[1].length - 1))) return false;
  const auto pair_around = [](T at, int64_t stride) {
    const auto below = static_cast<int64_t>(at);
    const T fraction = at - static_cast<T>(below);
    return std::array<Tap<T>, 2>{
        {{below * stride, 1 - fraction}, {(below + 1) * stride, fraction}}};
  };
  blend(pixel, image, pair_around(y, axes[1].stride), pair_around(x, axes[0].stride));
  return true;
}

/// One axis of a region, divided into bins.
template <class T>
class Bins {
 public:
  Bins(const RegionPool& op, T start, T end, int64_t count, Extent axis) : op_(op), axis_(axis) {
    if (!std::isfinite(end - start)) fail("a region from ", start, " to ", end, " is not finite");
    const bool rounds = op.method == RegionPool::Method::MaxOfPixels;
    start_ = rounds ? std::round(start) : start;
    T size = rounds ? std::round(end) - start_ + 1 : end - start;
    if (op.least_size != 0) size = std::max(size, static_cast<T>(op.least_size));
    size_ = size / static_cast<T>(count);
  }

  /// Valid until the next call.
  Taps<T> taps(int64_t bin) {
    taps_.clear();
    op_.method == RegionPool::Method::MaxOfPixels ? add_pixels(T(bin)) : add_samples(T(bin));
    return taps_;
  }

 private:
  void add_pixels(T bin) {
    const auto inside = [&](T at) {
      return std::min(int64_t(std::clamp<T>(start_ + at, 0, T(axis_.length))), axis_.length);
    };
    const int64_t end = inside(std::ceil((bin + 1) * size_));
    for (int64_t at = inside(std::floor(bin * size_)); at < end; ++at) add(at, 1);
  }

  void add_samples(T bin) {
    constexpr T kMostSamples = 1 << 14;
    const T count = op_.samples > 0 ? static_cast<T>(op_.samples) : std::ceil(size_);
    if (count > kMostSamples) fail("a bin would need ", count, " samples along an axis");
    const bool averages = op_.method == RegionPool::Method::MeanOfSamples;
    const T share = averages ? 1 / count : 1;
    for (int sample = 0; static_cast<T>(sample) < count; ++sample) {
      const T at = start_ + bin * size_ + (static_cast<T>(sample) + T(0.5)) * size_ / count;
      if (at < -1 || at > static_cast<T>(axis_.length)) {
        if (!averages) add(0, 0);
        continue;
      }
      const int64_t below = std::clamp<int64_t>(static_cast<int64_t>(at), 0, axis_.length - 1);
      const bool is_last = below == axis_.length - 1;
      const T fraction = is_last ? 0 : std::max<T>(at, 0) - static_cast<T>(below);
      add(below, share * (1 - fraction));
      add(is_last ? below : below + 1, share * fraction);
    }
  }

  /// Neighbouring samples share pixels, which a mean need read only once.
  void add(int64_t at, T weight) {
    if (op_.method == RegionPool::Method::MeanOfSamples) {
      for (Tap<T>& recent : std::span(taps_).last(std::min<size_t>(taps_.size(), 2))) {
        if (recent.offset != at * axis_.stride) continue;
        recent.weight += weight;
        return;
      }
    }
    taps_.push_back({at * axis_.stride, weight});
  }

  const RegionPool& op_;
  Extent axis_;
  T start_;
  T size_;
  std::vector<Tap<T>> taps_;
};

Extent extent_of(const Tensor& images, int axis) {
  return {images.shape()[axis], row_major_strides(images.shape())[axis]};
}

void require_pixels(Value images) {
  require_float(images);
  if (product(std::span(images.shape()).subspan(1, images.rank() - 2)) == 0) {
    fail("an image with no pixels cannot be sampled");
  }
}

}  // namespace

Facts Sample::infer(Inputs inputs) {
  const Value images = inputs[0];
  const Value points = inputs[1];
  require_same_dtype(inputs);
  require_pixels(images);
  if (images.rank() - 2 > kMostAxes) {
    unsupported("images have at most ", kMostAxes, " spatial axes");
  }
  if (!ask_equal(points.size(0), images.size(0)) || !ask_equal(points.size(2), images.rank() - 2)) {
    fail("points of shape ", points.shape(), " do not fit images of shape ", images.shape());
  }
  return {{images.dtype(), {images.size(0), points.size(1), images.size(-1)}}};
}

void Sample::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const Tensor& images = call.inputs[0];
  const auto [batch, points, channels] = AroundAxis(call.outputs[0].shape(), 1);
  std::vector<Extent> axes;
  for (int axis = images.rank() - 2; axis > 0; --axis) axes.push_back(extent_of(images, axis));
  with_float_type(images.dtype(), [&]<class T>(T) {
    for_ranges(batch * points, 16 + channels, [&](int64_t first, int64_t last) {
      for (int64_t item = first; item < last;) {
        const T* const image = first_element<T>(images) + item / points * (images.size() / batch);
        for (const int64_t end = std::min(last, round_up(item + 1, points)); item < end; ++item) {
          const T* const point = first_element<T>(call.inputs[1]) + item * axes.size();
          const std::span<T> pixel(first_element<T>(call.outputs[0]) + item * channels, channels);
          if (!sample_inside_plane<T>(*this, axes, image, point, pixel)) {
            sample_point<T>(*this, axes, image, point, pixel);
          }
        }
      }
    });
  });
}

Facts RegionPool::infer(Inputs inputs) const {
  require_same_dtype(inputs.first(2));
  const Value regions = inputs[1];
  if (inputs[0].rank() != 4) fail("images need two spatial axes, not ", inputs[0].rank() - 2);
  require_pixels(inputs[0]);
  if (inputs[2].rank() != 1 || !ask_equal(regions.shape(), {inputs[2].size(0), 4})) {
    fail("regions of shape ", regions.shape(), " do not fit batch indices of ", inputs[2].shape());
  }
  if (rows < 1 || columns < 1 || samples < 0) fail("the bins and samples must be positive");
  return {{regions.dtype(), {regions.size(0), rows, columns, inputs[0].size(3)}}};
}

void RegionPool::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const Tensor& images = call.inputs[0];
  const std::array axes{extent_of(images, 0), extent_of(images, 1), extent_of(images, 2)};
  const int64_t channels = images.shape()[3];
  const auto owners = call.inputs[2].values<int64_t>();
  with_float_type(images.dtype(), [&]<class T>(T) {
    const auto larger = [](T a, T b) { return a > b || std::isnan(a) ? a : b; };
    const auto pool_row = [&](int64_t item) {
      const int64_t owner = owners[item / rows];
      if (owner < 0 || owner >= axes[0].length) fail("the batch has no image ", owner);
      const T* const image = first_element<T>(images) + owner * axes[0].stride;
      const T* const region = first_element<T>(call.inputs[1]) + item / rows * 4;
      Bins<T> down(*this, region[1], region[3], rows, axes[1]);
      Bins<T> across(*this, region[0], region[2], columns, axes[2]);
      const Taps<T> row_taps = down.taps(item % rows);
      for (int64_t column = 0; column < columns; ++column) {
        const Taps<T> column_taps = across.taps(column);
        const std::span<T> pixel(
            first_element<T>(call.outputs[0]) + (item * columns + column) * channels, channels);
        if (method == Method::MeanOfSamples || row_taps.empty() || column_taps.empty()) {
          blend(pixel, image, row_taps, column_taps);
        } else {
          blend(pixel, image, row_taps, column_taps, -std::numeric_limits<T>::infinity(), larger);
        }
      }
    };
    for_ranges(std::ssize(owners) * rows, 8 * columns * channels, [&](int64_t first, int64_t last) {
      for (int64_t item = first; item < last; ++item) pool_row(item);
    });
  });
}

}  // namespace infer
