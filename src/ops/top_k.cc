#include "ops/top_k.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/pacer.h"
#include "ops/checks.h"
#include "ops/combine.h"
#include "ops/scatter.h"

namespace infer {
namespace {

/// An unsigned integer that is the smaller, the earlier `x` comes in ascending order.
template <class T>
auto sort_key(T x) {
  using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr Key kSign = Key{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Key>(x);
    const Key magnitude = bits & ~kSign;
    return std::isnan(x) ? ~Key{0} : bits & kSign ? kSign - magnitude : kSign + magnitude;
  } else {
    return std::is_signed_v<T> ? Key(x) ^ kSign : Key(x);
  }
}

/// Finds the best few of a line, in order.
template <class T>
class Selection {
 public:
  using Key = decltype(sort_key(T{}));
  using Entry = std::pair<Key, int64_t>;

  Selection(int64_t count, int64_t length, bool largest)
      : count_(count),
        length_(length),
        flip_(largest ? ~Key{0} : 0),
        list_(std::min(length, 2 * count + 8)) {}

  std::span<const Entry> best(const T* line, int64_t step) {
    constexpr int64_t kMostInserted = 8;
    count_ <= kMostInserted ? insert(line, step) : collect_and_prune(line, step);
    return std::span(list_).first(count_);
  }

 private:
  Key key_of(T x) const { return sort_key(x) ^ flip_; }

  /// The first position from `at` on that may beat `bound`. Most elements get no further than this.
  int64_t next_contender(const T* line, int64_t step, int64_t at, T bound) const {
    while (at < length_ && (flip_ ? line[at * step] <= bound : line[at * step] >= bound)) ++at;
    return at;
  }

  void insert(const T* line, int64_t step) {
    Entry* const list = list_.data();
    for (int64_t at = 0; at < length_; ++at) {
      if (at >= count_) at = next_contender(line, step, at, line[list[count_ - 1].second * step]);
      if (at == length_) break;
      const Key key = key_of(line[at * step]);
      int64_t place = std::min(at, count_);
      for (; place > 0 && key < list[place - 1].first; --place) list[place] = list[place - 1];
      list[place] = {key, at};
    }
  }

  /// Lists what beats the worst kept so far, and prunes the list whenever it is full.
  void collect_and_prune(const T* line, int64_t step) {
    Pacer pacer;
    const auto less = pacer.paced(std::less());
    int64_t at = 0;
    for (; at < std::ssize(list_); ++at) list_[at] = {key_of(line[at * step]), at};
    const auto kept = list_.begin() + count_;
    for (auto end = list_.end(); end != kept;) {
      std::nth_element(list_.begin(), kept - 1, end, less);
      const T bound = line[kept[-1].second * step];
      for (end = kept; end != list_.end() && (at = next_contender(line, step, at, bound)) < length_;
           ++at) {
        *end++ = {key_of(line[at * step]), at};
      }
    }
    std::sort(list_.begin(), kept, less);
  }

  int64_t count_;
  int64_t length_;
  Key flip_;
  std::vector<Entry> list_;
};

/// Without a branch, so that loops over lanes vectorize. A NaN beats all but another.
template <bool kLargest, class T>
bool beats(T x, T best) {
  return !(kLargest ? x <= best : x >= best) & !std::isnan(best);
}

/// NaN if any element is. It keeps several running results, so that it vectorizes.
template <bool kLargest, class T>
T extreme_of(std::span<const T> block) {
  constexpr size_t kLanes = 8;
  const auto better = [](T a, T b) { return (kLargest ? a > b : a < b) ? a : b; };
  std::array<T, kLanes> bests;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<int, kLanes> nans{};
  bests.fill(block[0]);
  const auto take = [&](size_t lane, T x) {
    bests[lane] = better(x, bests[lane]);
    nans[lane] |= std::isnan(x) ? -1 : 0;
  };
  for (; block.size() >= kLanes; block = block.subspan(kLanes)) {
#pragma GCC unroll 1
    for (size_t lane = 0; lane < kLanes; ++lane) take(lane, block[lane]);
  }
  for (size_t lane = 0; lane < block.size(); ++lane) take(lane, block[lane]);
  if (std::reduce(nans.begin(), nans.end()) != 0) return std::numeric_limits<T>::quiet_NaN();
  return std::reduce(bests.begin(), bests.end(), bests[0], better);
}

/// Finds the best block first, and then the place in it.
template <bool kLargest, class T>
int64_t extreme_of_row(const T* row, int64_t length) {
  constexpr int64_t kBlock = 256;
  int64_t winner = 0;
  T best = row[0];
  if (constexpr int64_t kShort = 32; length < kShort) {
    T total = 0;  // Any NaN shows in it, for less than testing each element would cost.
    // Masks, since a branch would be mispredicted in most rows.
    for (int64_t at = 1; at < length; ++at) {
      winner += (at - winner) & -int64_t{kLargest ? row[at] > best : row[at] < best};
      best = kLargest ? std::max(best, row[at]) : std::min(best, row[at]);
      if constexpr (std::is_floating_point_v<T>) total += row[at];
    }
    if (!std::isnan(total)) return winner;
    std::tie(best, winner) = std::pair(row[0], 0);
  }
  for (int64_t start = 0; start < length; start += kBlock) {
    const T x = extreme_of<kLargest>(std::span(row + start, std::min(kBlock, length - start)));
    if (beats<kLargest>(x, best)) std::tie(best, winner) = std::pair(x, start);
  }
  const auto is_best = [=](T x) { return !(kLargest ? x < best : x > best); };
  const auto is_nan = [](T x) { return std::isnan(x); };
  const T* const last = row + length - 1;
  return (std::isnan(best) ? std::find_if(row + winner, last, is_nan)
                           : std::find_if(row + winner, last, is_best)) -
         row;
}

/// `Index` is as wide as `T` where it can be, since vectors then hold as many of each.
template <bool kLargest, class Index, class T>
void extremes_of_columns(const T* x, int64_t length, int64_t step, std::span<int64_t> results) {
  std::array<T, Lanes::kMostLanes> best;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<Index, Lanes::kMostLanes> winners{};
  std::copy_n(x, results.size(), best.begin());
  for (Index at = 1; at < length; ++at) {
    x += step;
    for (size_t lane = 0; lane < results.size(); ++lane) {
      const bool wins = beats<kLargest>(x[lane], best[lane]);
      winners[lane] = std::max(winners[lane], at & -Index{wins});
      best[lane] = wins ? x[lane] : best[lane];
    }
  }
  std::copy_n(winners.begin(), results.size(), results.begin());
}

template <bool kLargest, class T>
void find_extremes(const T* x, const AroundAxis& around, int64_t* y, const ForRanges& for_ranges) {
  const auto [outer, length, inner] = around;
  if (inner == 1) {
    return for_ranges(outer, length, [=](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        y[row] = extreme_of_row<kLargest>(x + row * length, length);
      }
    });
  }
  const auto columns = sizeof(T) == 4 && length <= INT32_MAX
                           ? extremes_of_columns<kLargest, std::int32_t, T>
                           : extremes_of_columns<kLargest, int64_t, T>;
  for_lanes(around, for_ranges, [&](const Lanes& lanes) {
    const T* const first = x + lanes.outer * length * inner + lanes.first;
    const std::span<int64_t> results(y + lanes.outer * inner + lanes.first, lanes.count);
    columns(first, length, inner, results);
  });
}

}  // namespace

Facts TopK::infer(Inputs inputs) const {
  Dims shape = inputs[0].shape();
  if (ask_less(count, 0) || ask_less(shape[axis], count)) {
    fail("the best ", count.hint(), " cannot be taken from axis ", axis, " of ", shape);
  }
  shape[axis] = count;
  return {{inputs[0].dtype(), shape}, {DType::I64, shape}};
}

void TopK::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const auto [outer, length, inner] = AroundAxis(call.inputs[0].shape(), axis);
  const int64_t kept = call.sizes(count);
  with_machine_type(call.inputs[0].dtype(), [&]<class T>(T) {
    for_ranges(outer * inner, length, [&](int64_t first, int64_t last) {
      Selection<T> selection(kept, length, largest);
      for (int64_t item = first; item < last; ++item) {
        const T* const line =
            first_element<T>(call.inputs[0]) + item / inner * length * inner + item % inner;
        int64_t to = item / inner * kept * inner + item % inner;
        for (const auto& [key, index] : selection.best(line, inner)) {
          first_element<T>(call.outputs[0])[to] = line[index * inner];
          first_element<int64_t>(call.outputs[1])[to] = index;
          to += inner;
        }
      }
    });
  });
}

Value TopK::gradient(const Backward& back) const {
  return scatter(filled_like(back.input(), 0), back.result.node().output(1), back.gradient, axis);
}

Facts ArgExtreme::infer(Inputs inputs) const {
  Dims shape = inputs[0].shape();
  const bool is_empty = std::exchange(shape[axis], 1) == 0;
  if (is_empty && product(shape) != 0) fail("axis ", axis, " of ", inputs[0].shape(), " is empty");
  return {{DType::I64, shape}};
}

void ArgExtreme::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  with_machine_type(call.inputs[0].dtype(), [&]<class T>(T) {
    const auto find = largest ? find_extremes<true, T> : find_extremes<false, T>;
    find(first_element<T>(call.inputs[0]), AroundAxis(call.inputs[0].shape(), axis),
         first_element<int64_t>(call.outputs[0]), for_ranges);
  });
}

Values top_k(Value x, int axis, Dim count, bool largest) {
  const TopK op{normalize_axis(axis, x.rank()), count, largest};
  if (count == 1 && largest) {
    const Value index = arg_max(x, axis);
    return {gather_elements(x, index, axis), index};
  }
  const Values best = x.graph().wire(op, Values{as_machine_type(x)});
  return {cast(best[0], x.dtype()), best[1]};
}

Value arg_max(Value x, int axis) {
  return wire(ArgExtreme{normalize_axis(axis, x.rank()), true}, {as_machine_type(x)});
}

Value arg_min(Value x, int axis) {
  return wire(ArgExtreme{normalize_axis(axis, x.rank()), false}, {as_machine_type(x)});
}

}  // namespace infer
