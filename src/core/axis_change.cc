#include "core/axis_change.h"

#include <algorithm>
#include <numeric>

#include "core/limits.h"

namespace infer {
namespace {

/// One stretch of two lists of sizes with the same product, and its place in each.
struct Piece {
  Dim size;
  int first;
  int second;
};

/// `whole / part`, if algebra proves that nothing is left over.
std::optional<Dim> exact_quotient(Dim whole, Dim part) {
  if (whole.hint() % part.hint() != 0 || (whole.constant() && !part.constant())) return {};
  const Dim quotient = floor_div(whole, part);
  return quotient * part == whole ? std::optional(quotient) : std::nullopt;
}

/// Cuts both lists wherever either is cut. Sizes of 1 get no piece.
std::optional<std::vector<Piece>> common_pieces(Dims first, Dims second) {
  std::vector<Piece> pieces;
  pieces.reserve(first.size() + second.size());
  for (int i = 0, j = 0;;) {
    while (i < std::ssize(first) && first[i] == 1) ++i;
    while (j < std::ssize(second) && second[j] == 1) ++j;
    const bool is_first_done = i == std::ssize(first);
    if (is_first_done != (j == std::ssize(second))) return std::nullopt;
    if (is_first_done) return pieces;
    if (first[i] == 0 || second[j] == 0) return std::nullopt;
    const Dim size = first[i].hint() <= second[j].hint() ? first[i] : second[j];
    for (Dim* rest : {&first[i], &second[j]}) {
      const auto quotient = *rest == size ? Dim(1) : exact_quotient(*rest, size);
      if (!quotient || (quotient->hint() == 1 && *quotient != 1)) return std::nullopt;
      *rest = *quotient;
    }
    pieces.push_back({size, i, j});
  }
}

/// The numbers below `count`, in the order of their keys.
template <class Key>
std::vector<int> sorted_by(size_t count, const Key& key) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::sort(numbers, {}, [&](int number) { return std::pair(key(number), number); });
  return numbers;
}

}  // namespace

AxisChange::AxisChange(const Dims& shape, const Permutation& order)
    : from_(shape), to_(order(shape)) {
  factors_.reserve(shape.size());
  for (int axis = 0; axis < order.rank(); ++axis) {
    factors_.push_back({shape[axis], axis, order.position_of(axis), order.position_of(axis)});
  }
}

AxisChange::AxisChange(Dims from, Dims to, Factors factors)
    : from_(std::move(from)), to_(std::move(to)), factors_(std::move(factors)) {
  const auto key = [&](int number) {
    return std::pair(factors_[number].to, factors_[number].place);
  };
  int place = 0;
  for (const int number : sorted_by(factors_.size(), key)) factors_[number].place = place++;
}

AxisChange AxisChange::of_long_factors(const Dims& from, const Dims& to, const Factors& factors) {
  Factors joined;
  int last_place = 0;
  for (const Factor& factor : AxisChange({}, {}, factors).factors_) {
    const bool follows = !joined.empty() && joined.back().from == factor.from &&
                         joined.back().to == factor.to && last_place + 1 == factor.place;
    if (follows) joined.back().size = joined.back().size * factor.size;
    if (!follows) joined.push_back(factor);
    last_place = factor.place;
  }

  // Any pairing is right for this shape. The likeliest to suit its neighbours keeps an axis between
  // the same factors, or else the rank.
  const auto factors_before = [&](int Factor::* side, int axis) {
    return std::ranges::count_if(factors, [&](const Factor& f) { return f.*side < axis; });
  };
  for (const bool is_strict : {true, false}) {
    if (!is_strict && from.size() != to.size()) break;
    for (int old = 0; old < std::ssize(from); ++old) {
      for (int axis = 0; axis < std::ssize(to); ++axis) {
        if (std::ranges::count(joined, old, &Factor::from) > 0) break;
        if (std::ranges::count(joined, axis, &Factor::to) == 0 &&
            (!is_strict ||
             factors_before(&Factor::from, old) == factors_before(&Factor::to, axis))) {
          joined.insert(std::ranges::upper_bound(joined, old, {}, &Factor::from),
                        {1, old, axis, 0});
        }
      }
    }
  }
  return {from, to, std::move(joined)};
}

std::optional<AxisChange> AxisChange::reshape(const Dims& from, const Dims& to) {
  const auto pieces = common_pieces(from, to);
  if (!pieces) return std::nullopt;
  Factors factors;
  factors.reserve(pieces->size());
  for (const auto& [size, old, axis] : *pieces) factors.push_back({size, old, axis, 0});
  return of_long_factors(from, to, factors);
}

bool AxisChange::is_whole(const Factor& factor) const {
  return std::ranges::none_of(factors_, [&](const Factor& other) {
    return &other != &factor && (other.from == factor.from || other.to == factor.to);
  });
}

std::optional<int> AxisChange::position_of(int axis) const {
  const auto factor = std::ranges::find(factors_, axis, &Factor::from);
  return factor != factors_.end() && is_whole(*factor) ? std::optional(factor->to) : std::nullopt;
}

std::vector<int> AxisChange::positions_of(const std::vector<int>& axes) const {
  std::vector<int> positions;
  for (const Factor& factor : factors_) {
    if (std::ranges::count(axes, factor.from) > 0) positions.push_back(factor.to);
  }
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  return positions;
}

bool AxisChange::reorders() const {
  int last_place = -1;
  for (const Factor& factor : factors_) {
    if (factor.size == 1) continue;
    if (factor.place < last_place) return true;
    last_place = factor.place;
  }
  return false;
}

std::optional<AxisChange> AxisChange::fitted(const Dims& shape) const {
  if (shape.size() != from_.size()) return std::nullopt;
  AxisChange result = *this;
  result.from_ = shape;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != from_[axis] && shape[axis] != 1 && !position_of(axis)) return std::nullopt;
  }
  for (Factor& factor : result.factors_) {
    if (shape[factor.from] == from_[factor.from]) continue;
    factor.size = result.to_[factor.to] = shape[factor.from];
  }
  // An axis cannot broadcast along only some of its factors.
  const auto is_lost = [&](const Factor& f) { return f.size != 1 && result.to_[f.to] == 1; };
  if (std::ranges::any_of(result.factors_, is_lost)) return std::nullopt;
  return result;
}

AxisChange AxisChange::inverse() const {
  AxisChange result = *this;
  std::swap(result.from_, result.to_);
  for (int number = 0; number < std::ssize(factors_); ++number) {
    const auto& [size, from, to, place] = factors_[number];
    result.factors_[place] = {size, to, from, number};
  }
  return result;
}

std::optional<AxisChange> AxisChange::then(const AxisChange& next) const {
  // Both of these list the factors of the shape between the two changes, in order.
  const Factors back = inverse().factors_;
  const Factors& on = next.factors_;
  const auto sizes = [](const Factors& factors) {
    Dims each(factors.size());
    std::ranges::transform(factors, each.begin(), &Factor::size);
    return each;
  };
  const auto pieces = common_pieces(sizes(back), sizes(on));
  if (!pieces || pieces->size() + next.to_.size() > limits::kRank) return std::nullopt;
  const auto old_place = [&](int number) { return back[(*pieces)[number].first].place; };
  const auto count = static_cast<int>(pieces->size());
  Factors factors;
  factors.reserve(pieces->size());
  for (const int number : sorted_by(count, old_place)) {
    const auto& [size, i, j] = (*pieces)[number];
    factors.push_back({size, back[i].to, on[j].to, on[j].place * count + number});
  }
  return of_long_factors(from_, next.to_, factors);
}

AxisChange AxisChange::undoing_order() const {
  Factors longer = factors_;
  erase_if(longer, [](const Factor& factor) { return factor.size == 1; });
  Dims shape;
  Factors back;
  for (int number = 0; number < std::ssize(longer); ++number) {
    const Factor& factor = longer[number];
    const bool follows = number > 0 && longer[number - 1].to == factor.to &&
                         longer[number - 1].place + 1 == factor.place;
    if (!follows) shape.emplace_back(1);
    shape.back() = shape.back() * factor.size;
    back.push_back({factor.size, static_cast<int>(shape.size()) - 1, factor.to, factor.place});
  }
  // Axes of size 1 stay where they are.
  for (int axis = 0; axis < std::ssize(to_); ++axis) {
    if (to_[axis] != 1) continue;
    shape.insert(shape.begin() + axis, 1);
    for (Factor& factor : back) factor.from += factor.from >= axis ? 1 : 0;
  }
  return of_long_factors(shape, to_, back).inverse();
}

AxisChange::Steps AxisChange::steps() const {
  // A factor of size 1 is kept if it is a whole axis, since that may spare a reshape.
  const auto is_kept = [&](const Factor& factor) { return factor.size != 1 || is_whole(factor); };
  Dims shape;
  std::vector<int> places;
  shape.reserve(factors_.size());
  places.reserve(factors_.size());
  for (const Factor& factor : factors_) {
    if (!is_kept(factor)) continue;
    shape.push_back(factor.size);
    places.push_back(factor.place);
  }
  return {std::move(shape),
          Permutation(sorted_by(places.size(), [&](int i) { return places[i]; }))};
}

}  // namespace infer
