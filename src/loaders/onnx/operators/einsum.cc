#include <algorithm>

#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

/// A letter for each axis. The axes of an ellipsis are numbered back from -1, its last.
using Labels = std::vector<int>;

bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

Labels operator+(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](int label) { return !has(others, label); });
  return labels;
}

Labels except(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](int label) { return has(others, label); });
  return labels;
}

Labels parse_term(std::string_view text, int ellipsis_axes) {
  const size_t ellipsis = text.find("...");
  Labels labels;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (at == ellipsis) {
      labels = labels + axis_range(-ellipsis_axes, 0);
      at += 2;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
    } else {
      fail("the term ", quote(text), " may hold only letters and one ellipsis");
    }
  }
  return labels;
}

/// A value whose axes go by labels.
struct Term {
  int axis_of(int label) const {
    return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
  }
  Dims sizes_of(const Labels& some) const {
    Dims sizes;
    for (const int label : some) {
      sizes.push_back(has(labels, label) ? value.size(axis_of(label)) : 1);
    }
    return sizes;
  }
  /// With its axes in this order, and one of size 1 for each label that it lacks.
  Value arranged(const Labels& order) const {
    std::vector<int> axes;
    for (const int label : among(order, labels)) axes.push_back(axis_of(label));
    return reshape(transpose(value, Permutation(axes)), sizes_of(order));
  }
  /// As matrices, with `batch` on the axes before them.
  Value matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    Dims shape = sizes_of(batch);
    shape.insert(shape.end(), {product(sizes_of(rows)), product(sizes_of(columns))});
    return reshape(arranged(batch + rows + columns), shape);
  }
  /// Sums over all other labels.
  Term keeping(const Labels& needed) const {
    std::vector<int> axes;
    for (const int label : except(labels, needed)) axes.push_back(axis_of(label));
    const Labels kept = among(labels, needed);
    return {reshape(reduce(Reduction::Sum, value, axes), sizes_of(kept)), kept};
  }

  Value value;
  Labels labels;
};

/// Takes the diagonal wherever a label is repeated, and drops axes of size 1, which broadcast.
Term simplified(Term term) {
  for (int axis = term.value.rank(); axis-- > 0;) {
    const int label = term.labels[axis];
    const int twin = term.axis_of(label);
    const Dim size = term.value.size(axis);
    if (!ask_equal(size, term.value.size(twin))) {
      fail("the axes ", twin, " and ", axis, " of ", term.value.shape(), " have no diagonal");
    }
    if (twin == axis && size != 1) continue;
    Dims shape = term.value.shape();
    shape.erase(shape.begin() + axis);
    term.labels.erase(term.labels.begin() + axis);
    if (size != 1) {
      const Value square = move_axis(move_axis(term.value, axis, -1), twin, -2);
      const Value line = merge_axes_from(square, square.rank() - 2);
      term.value = move_axis(slice(line, -1, 0, size, ask_value(size) + 1), -1, twin);
    }
    term.value = reshape(term.value, shape);
  }
  return term;
}

Term contracted(Term a, Term b, const Labels& needed) {
  a = a.keeping(needed + b.labels);
  b = b.keeping(needed + a.labels);
  const Labels shared = among(a.labels, b.labels);
  if (!ask_equal(a.sizes_of(shared), b.sizes_of(shared))) {
    fail("axes with the same letters have sizes ", a.sizes_of(shared), " and ", b.sizes_of(shared));
  }
  const Labels batch = among(shared, needed);
  const Labels summed = except(shared, needed);
  const Labels rows = except(a.labels, shared);
  const Labels columns = except(b.labels, shared);
  if (summed.empty()) {
    const Labels all = a.labels + columns;
    return {a.arranged(all) * b.arranged(all), all};
  }
  Dims shape = a.sizes_of(batch + rows);
  std::ranges::copy(b.sizes_of(columns), std::back_inserter(shape));
  const Value result = matmul(a.matrices(batch, rows, summed), b.matrices(batch, summed, columns));
  return {reshape(result, shape), batch + rows + columns};
}

/// Without an arrow, the result has the ellipsis and then the letters that appear once, in order.
Labels result_labels(std::optional<std::string_view> text, const Labels& all) {
  const int ellipsis_axes = all.empty() ? 0 : std::max(-std::ranges::min(all), 0);
  if (text) {
    const Labels result = parse_term(*text, ellipsis_axes);
    for (const int label : result) {
      if (!has(all, label) || std::ranges::count(result, label) > 1) {
        fail("the result's letter ", static_cast<char>(label), " is new or repeated");
      }
    }
    return result;
  }
  Labels single = all;
  std::erase_if(single, [&](int label) { return label < 0 || std::ranges::count(all, label) > 1; });
  std::ranges::sort(single);
  return axis_range(-ellipsis_axes, 0) + single;
}

/// Contracts the inputs in pairs, from the left.
Values einsum(Importer& in) {
  auto equation = in.get<std::string>("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string_view left = std::string_view(equation).substr(0, arrow);
  if (std::ranges::count(left, ',') + 1 != in.input_count()) {
    fail("the equation ", quote(equation), " is not for ", in.input_count(), " inputs");
  }
  require_same_dtype(in.inputs());
  std::vector<Term> terms;
  Labels all;
  for (const Value& input : in.inputs()) {
    const std::string_view text = left.substr(0, left.find(','));
    left.remove_prefix(std::min(text.size() + 1, left.size()));
    const int spare = input.rank() - static_cast<int>(parse_term(text, 0).size());
    const Labels labels = parse_term(text, spare);
    if (std::ssize(labels) != input.rank()) fail(quote(text), " does not fit ", input.shape());
    terms.push_back(simplified({input, labels}));
    all = all + labels;
  }
  std::optional<std::string_view> right;
  if (arrow != std::string::npos) right = std::string_view(equation).substr(arrow + 2);
  const Labels result = result_labels(right, all);

  Term total = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    Labels needed = result;
    for (const Term& later : std::span(terms).subspan(next + 1)) needed = needed + later.labels;
    total = contracted(total, terms[next], needed);
  }
  return {total.keeping(result).arranged(result)};
}

}  // namespace

Operators einsum_operators() { return {{"Einsum", 12, einsum}}; }

}  // namespace infer::onnx
