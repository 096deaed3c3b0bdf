#include "ops/top_k.h"

#include <algorithm>

#include "ops/checks.h"
#include "ops/combine.h"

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

/// Finds the best few of a line. It keeps a short list of those that beat the worst kept so far,
/// and prunes the list when it is full, so most elements cost one comparison.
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
    int64_t at = 0;
    for (; at < std::ssize(list_); ++at) list_[at] = {sort_key(line[at * step]) ^ flip_, at};
    for (auto end = list_.end(); end != list_.begin() + count_;) {
      std::nth_element(list_.begin(), list_.begin() + count_ - 1, end);
      const Key worst = list_[count_ - 1].first;
      const T bound = line[list_[count_ - 1].second * step];
      for (end = list_.begin() + count_; at < length_ && end != list_.end(); ++at) {
        const T x = line[at * step];
        if (flip_ ? x <= bound : x >= bound) continue;
        if (const Key key = sort_key(x) ^ flip_; key < worst) *end++ = {key, at};
      }
    }
    std::sort(list_.begin(), list_.begin() + count_);
    return std::span(list_).first(count_);
  }

 private:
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

template <bool kLargest, class T>
int64_t extreme_of_row(const T* row, int64_t length) {
  // A block is looked at closely only if something in it is better, which soon becomes rare.
  constexpr int64_t kBlock = 32;
  int64_t winner = 0;
  T best = row[0];
  for (int64_t start = 0; start < length; start += kBlock) {
    const int64_t end = std::min(length, start + kBlock);
    int better = 0;
    for (int64_t at = start; at < end; ++at) better += beats<kLargest>(row[at], best) ? 1 : 0;
    if (better == 0) continue;
    for (int64_t at = start; at < end; ++at) {
      if (beats<kLargest>(row[at], best)) best = row[winner = at];
    }
  }
  return winner;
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
  const auto columns = sizeof(T) == 4 && length <= INT32_MAX
                           ? extremes_of_columns<kLargest, std::int32_t, T>
                           : extremes_of_columns<kLargest, int64_t, T>;
  for_lanes(around, for_ranges, [&](const Lanes& lanes) {
    const T* const first = x + lanes.outer * length * inner + lanes.first;
    const std::span<int64_t> results(y + lanes.outer * inner + lanes.first, lanes.count);
    if (inner > 1) return columns(first, length, inner, results);
    results[0] = extreme_of_row<kLargest>(first, length);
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
