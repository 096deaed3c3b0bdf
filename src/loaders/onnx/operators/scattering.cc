#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/scatter.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

std::optional<Reduction> reduction_of(const Importer& in) {
  return in.choice<std::optional<Reduction>>("reduction", {{"none", std::nullopt},
                                                           {"add", Reduction::Sum},
                                                           {"mul", Reduction::Product},
                                                           {"min", Reduction::Min},
                                                           {"max", Reduction::Max}});
}

Values gather_elements_(Importer& in) {
  return {gather_elements(in.input(0), in.input(1), in.axis("axis", 0))};
}

Values scatter_elements(Importer& in) {
  return {scatter(in.input(0), in.input(1), in.input(2), in.axis("axis", 0), reduction_of(in))};
}

/// Data and coordinates, restated as a matrix and the numbers of some of its rows.
struct Rows {
  /// The first `batch` axes of the coordinates run along those of the data.
  Rows(Value x, Value coordinates, int64_t batch) {
    require_rank_at_least(coordinates, 1);
    const int64_t depth = ask_value(coordinates.size(-1));
    if (batch < 0 || batch >= coordinates.rank() || depth > x.rank() - batch ||
        !std::equal(x.shape().begin(), x.shape().begin() + batch, coordinates.shape().begin(),
                    [](Dim a, Dim b) { return ask_equal(a, b); })) {
      fail("indices of shape ", coordinates.shape(), " do not fit data of shape ", x.shape());
    }
    const auto addressed = std::span(x.shape()).subspan(batch, depth);
    numbers = flat_index(coordinates, {addressed.begin(), addressed.end()});
    shape = numbers.shape();
    shape.insert(shape.end(), x.shape().begin() + batch + depth, x.shape().end());
    if (batch > 0) {
      numbers = flatten(numbers, static_cast<int>(batch));
      Graph& graph = x.graph();
      numbers = numbers + along_axis(iota(graph, numbers.size(0)), 0, 2) *
                              graph.add_dims({product(addressed)}, {});
    }
    matrix = flatten(x, static_cast<int>(batch + depth));
  }

  Value matrix;
  Value numbers;
  Dims shape;  ///< Of the slices that the coordinates pick, together.
};

Values gather_nd(Importer& in) {
  const Rows rows(in.input(0), in.input(1), in.integer("batch_dims", 0));
  return {reshape(gather(rows.matrix, rows.numbers, 0), rows.shape)};
}

Values scatter_nd(Importer& in) {
  const Rows rows(in.input(0), in.input(1), 0);
  const Value updates = in.input(2);
  if (!ask_equal(updates.shape(), rows.shape)) {
    fail("the updates must have shape ", rows.shape, ", not ", updates.shape());
  }
  const Value result = scatter_slices(rows.matrix, rows.numbers,
                                      flatten(updates, rows.numbers.rank()), 0, reduction_of(in));
  return {reshape(result, in.input(0).shape())};
}

Values reverse_sequence(Importer& in) {
  const Value x = in.input(0);
  const int time = in.axis("time_axis", 0);
  const int batch = in.axis("batch_axis", 1);
  if (time == batch) fail("the time axis and the batch axis must differ");
  const Value lengths = along_axis(as_indices(in.input(1)), batch, x.rank());
  const Value steps = along_axis(iota(in.graph(), x.size(time)), time, x.rank());
  // A length that is too great, or negative, yields an index that is out of range.
  const Value is_reversed =
      apply(Fn::Or, {apply(Fn::Less, {steps, lengths}), apply(Fn::Less, lengths, 0)});
  const Value sources = where(is_reversed, lengths - steps - 1, steps);
  return {gather_elements(x, broadcast_to(sources, x.shape()), time)};
}

}  // namespace

Operators scattering_operators() {
  return {
      {"GatherElements", 11, gather_elements_},  {"GatherND", 11, gather_nd},
      {"ReverseSequence", 10, reverse_sequence}, {"Scatter", 9, scatter_elements},
      {"ScatterElements", 11, scatter_elements}, {"ScatterND", 11, scatter_nd},
  };
}

}  // namespace infer::onnx
