#include "loaders/onnx/operator_table.h"
#include "ops/elementwise.h"
#include "ops/pad.h"
#include "ops/reduce.h"

namespace infer::onnx {
namespace {

using Mode = Pad::Mode;

Values pad_(Importer& in) {
  const Value x = in.input(0);
  const std::vector<int> axes = in.axes("axes", 3).value_or(axis_range(0, x.rank()));
  const Dims pads = in.dims("pads", 1).value_or(Dims{});
  if (pads.size() != 2 * axes.size()) fail(pads.size(), " pads do not fit ", axes.size(), " axes");
  Pad amounts{Dims(x.rank()), Dims(x.rank()),
              in.choice<Mode>("mode", {{"constant", Mode::Constant},
                                       {"edge", Mode::Edge},
                                       {"reflect", Mode::Reflect},
                                       {"wrap", Mode::Wrap}})};
  for (size_t i = 0; i < axes.size(); ++i) {
    amounts.before[axes[i]] = pads[i];
    amounts.after[axes[i]] = pads[axes.size() + i];
  }
  const auto number = in.find<float>("value");
  const Value fill = number ? scalar_like(x, *number) : in.optional_input(2);
  return {pad(x, amounts, fill && !fill.fact().is_empty() ? fill : Value())};
}

}  // namespace

Operators padding_operators() { return {{"Pad", 2, pad_}}; }

}  // namespace infer::onnx
