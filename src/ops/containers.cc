#include "ops/containers.h"

#include <algorithm>

#include "core/measure.h"
#include "ops/views.h"

namespace infer {
namespace {

/// A row for each item: its dtype, its rank, and its sizes, padded with zeros.
struct DescribeItems {
  static constexpr std::string_view kName = "DescribeItems";
  static constexpr int64_t kWidth = 2 + limits::kRank;

  static Facts infer(Inputs inputs) { return {{DType::I64, {inputs[0].size(0), kWidth}}}; }

  static void evaluate(const Evaluation& call) {
    std::span<int64_t> rows = call.outputs[0].mutable_values<int64_t>();
    std::ranges::fill(rows, 0);
    for (const Tensor& item : call.inputs[0].items()) {
      rows[0] = static_cast<int64_t>(item.dtype());
      rows[1] = item.rank();
      std::ranges::copy(item.shape(), rows.begin() + 2);
      rows = rows.subspan(kWidth);
    }
  }
};

}  // namespace

void Pack::evaluate(const Evaluation& call) {
  std::ranges::transform(call.inputs, call.outputs[0].mutable_items().begin(), &Tensor::clone);
}

void Unpack::evaluate(const Evaluation& call) const {
  const Tensor& item = call.inputs[0].items()[index];
  call.outputs[0].assign(order ? transposed(item, *order) : item);
}

Values unpack(Value container) {
  if (!is_container(container.dtype()) || container.rank() != 1) {
    fail("a sequence or a map is needed, not ", container.fact());
  }
  if (container.produced_by<Pack>()) return container.node().inputs;
  const Dims rows = measure(wire(DescribeItems{}, {container}));
  Values items;
  for (auto row = rows.begin(); row != rows.end(); row += DescribeItems::kWidth) {
    const int64_t dtype = ask_value(row[0]);
    const int64_t rank = ask_value(row[1]);
    // No guess is a valid rank, so this makes the plan a probe, which finds the real one.
    if (rank > limits::kRank) fail("the shape of an item is not known yet");
    const Unpack op{std::ssize(items), static_cast<DType>(dtype), {row + 2, row + 2 + rank}};
    items.push_back(wire(op, {container}));
  }
  return items;
}

}  // namespace infer
