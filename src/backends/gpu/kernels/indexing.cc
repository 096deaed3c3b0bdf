#include "backends/gpu/kernel_table.h"
#include "backends/gpu/numbers.h"
#include "ops/gather.h"
#include "ops/scatter.h"

namespace infer::gpu {
namespace {

/// Defines `STORE` for elements that are only moved, and returns the operand to read them from.
Operand define_move(Code& code, const Operand& source, const Result& result) {
  const bool is_verbatim = result.expression.code.empty() && source.dtype == result.output.dtype;
  (is_verbatim ? Result::plain(result.output.as_bits()) : result).define_store(code);
  return is_verbatim ? source.as_bits() : source;
}

std::string checked(Code& code, const std::string& index, int64_t size) {
  return cat("(idx)checked_index(", code.faults(), ", ", index, ", ", code.number(size), ')');
}

void bind_gather(Binder& binder) {
  const int axis = binder.op.as<Gather>()->axis;
  const Operand& indices = binder.inputs[1];
  Code code;
  const Operand x = define_move(code, binder.inputs[0], binder.result);
  const auto [outer, length, inner] = AroundAxis(x.shape, axis);
  const auto at = code.coordinates("at", {outer, volume(indices.shape), inner});
  const std::string before = code.offset(at[0], x.axes(0, axis));
  const std::string after = code.offset(at[2], x.axes(axis + 1, x.rank()));
  const std::string index = checked(code, code.element(indices, at[1]), length);
  code.define("PICKED",
              code.load(x, cat(before, " + ", code.offset(index, x, axis), " + ", after)));
  binder.add_each("gather", code, volume(binder.result.output.shape), "  STORE(at, PICKED);\n");
}

/// The offset in `data` of the element that the index of this number picks.
std::string picked(Code& code, const Operand& data, const Operand& indices, int axis,
                   const std::string& number) {
  Strided others{indices.shape, data.strides};
  others.strides[axis] = 0;
  const std::string index = checked(code, code.element(indices, number), data.size(axis));
  const std::string along = code.offset(index, data, axis);
  return cat(along, " + ", code.offset(number, others));
}

void bind_gather_elements(Binder& binder) {
  const int axis = binder.op.as<GatherElements>()->axis;
  Code code;
  const Operand x = define_move(code, binder.inputs[0], binder.result);
  code.define("PICKED", code.load(x, picked(code, x, binder.inputs[1], axis, "at")));
  binder.add_each("gather", code, volume(binder.result.output.shape), "  STORE(at, PICKED);\n");
}

/// Each element learns the number of the last update that goes to it, and then takes that one.
void bind_replacing_scatter(Binder& binder, int axis) {
  const Operand& indices = binder.inputs[1];
  const Operand y = binder.result.output.as_bits();
  const Operand winners = binder.scratch(DType::I32, y.shape);

  Code clear;
  clear.define("WINNERS", clear.pointer(winners));
  binder.add_each("scatter_start", clear, volume(y.shape), "  WINNERS[at] = -1;\n");

  Code claim;
  claim.define("WINNERS", claim.pointer(winners));
  claim.define("TARGET", picked(claim, winners, indices, axis, "at"));
  binder.add_each("scatter_claim", claim, volume(indices.shape),
                  "  raise_to(&WINNERS[TARGET], (int)at);\n");

  Code take;
  Result::plain(y).define_store(take);
  take.define("WINNER", take.element(winners, "at"));
  take.define("OLD", take.element(binder.inputs[0].as_bits(), "at"));
  take.define("UPDATE", take.element(binder.inputs[2].as_bits(), "WINNER"));
  binder.add_each("scatter", take, volume(y.shape), "  STORE(at, WINNER < 0 ? OLD : UPDATE);\n");
}

/// Only the updates of one line along the axis can meet, so a thread applies those in order.
constexpr std::string_view kReducingScatter = R"(
  for (idx i = 0; i < COUNT; ++i) {
    const idx number = (at / INNER * COUNT + i) * INNER + at % INNER;
    const idx target = TARGET;
    const T a = RESULT[target], b = UPDATE;
    RESULT[target] = COMBINED;
  }
)";

void bind_scatter(Binder& binder) {
  const auto& [axis, reduction] = *binder.op.as<Scatter>();
  if (!reduction) return bind_replacing_scatter(binder, axis);
  const Operand& indices = binder.inputs[1];
  const Operand& y = binder.result.output;
  binder.add_map(binder.inputs[0], binder.result);
  const auto [outer, count, inner] = AroundAxis(indices.shape, axis);
  Code code;
  code.number("COUNT", count);
  code.number("INNER", inner);
  code.define("T", register_type(y.dtype));
  code.define("RESULT", code.pointer(y));
  code.define("TARGET", picked(code, y, indices, axis, "number"));
  code.define("UPDATE", code.element(binder.inputs[2], "number"));
  code.define("COMBINED", combined(*reduction, y.dtype));
  binder.add_each("scatter_reduce", code, outer * inner, kReducingScatter);
}

bool accepts_scatter(const Site& site) {
  const auto* op = site.op.as<Scatter>();
  if (!op) return false;
  return op->reduction ? site.is_computable()
                       : ask_less(product(site.inputs[1].shape()), INT32_MAX);
}

void bind_flat_index(Binder& binder) {
  const Operand& x = binder.inputs[0];
  Code code;
  binder.result.define_store(code);
  const std::string start = code.offset("at", x.axes(0, x.rank() - 1));
  std::string sum = "(i64)0";
  int axis = 0;
  for (const int64_t size : binder.sizes(binder.op.as<FlatIndex>()->shape)) {
    const std::string index = code.load(x, cat(start, " + ", code.offset(cat(axis++), x, -1)));
    sum = cat('(', sum, " * ", code.number(size));
    sum += cat(" + ", checked(code, index, size), ')');
  }
  code.define("FLAT", sum);
  binder.add_each("flat_index", code, volume(binder.result.output.shape), "  STORE(at, FLAT);\n");
}

std::optional<Holding> hold_table(const Site& site) {
  return Holding{0, Permutation::identity(site.inputs[0].rank()), true};
}

}  // namespace

const KernelType kGather{
    .name = "gather",
    .accepts = [](const Site& site) { return site.op.as<Gather>() != nullptr; },
    .bind = bind_gather,
    .holding = hold_table};

const KernelType kGatherElements{
    "gather", [](const Site& site) { return site.op.as<GatherElements>() != nullptr; },
    bind_gather_elements};

const KernelType kScatter{"scatter", accepts_scatter, bind_scatter, false};

const KernelType kFlatIndex{"flat index",
                            [](const Site& site) { return site.op.as<FlatIndex>() != nullptr; },
                            bind_flat_index, false};

}  // namespace infer::gpu
