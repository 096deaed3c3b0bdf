// Kernels that work along lines: reductions, norms and their kin.

#include "backends/gpu/kernel_table.h"
#include "backends/gpu/lanes.h"
#include "backends/gpu/numbers.h"
#include "core/convert.h"
#include "core/element_type.h"
#include "ops/cumulate.h"
#include "ops/layer_norm.h"
#include "ops/softmax.h"
#include "ops/top_k.h"

namespace infer::gpu {
namespace {

/// An operand as lines: the axes that they run along are moved to the end.
struct Lines {
  Lines(const Operand& x, const std::vector<int>& axes) : operand(x) {
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      operand = operand.permuted(Permutation::move(x.rank(), *axis, --kept));
    }
  }

  Strided starts() const { return operand.axes(0, kept); }
  Strided along() const { return operand.axes(kept, operand.rank()); }
  int64_t count() const { return volume(starts().shape); }
  int64_t length() const { return volume(along().shape); }
  bool is_dense() const {
    const Strided line = merged(along());
    return line.strides.empty() || std::abs(line.strides.back()) == 1;
  }

  /// Defines `X(line, i)`, its type `T`, and `LENGTH`.
  void define(Code& code) const {
    const std::string start = code.offset("line", starts());
    code.define("X(line, i)", code.load(operand, cat(start, " + ", code.offset("i", along()))));
    code.define("T", register_type(operand.dtype));
    code.number("LENGTH", length());
  }

  Operand operand;
  int kept = operand.rank();
};

/// For a result of the input's shape, defines what `Lines` does, and `PUT(line, i, value)`.
Lines define_linewise(Binder& binder, Code& code, int axis) {
  Lines lines(binder.inputs[0], {axis});
  lines.define(code);
  binder.result.define_store(code);
  const int64_t inner = AroundAxis(binder.inputs[0].shape, axis).inner;
  code.define("INNER", inner == 1 ? "1" : code.number(inner));
  code.define("PUT(line, i, value)",
              "STORE((line / INNER * LENGTH + i) * INNER + line % INNER, value)");
  return lines;
}

void add_along(Binder& binder, std::string_view name, Code& code, const Lines& lines,
               std::string_view body) {
  add_lines(binder, name, code, lines.count(), lines.length(), lines.is_dense(), body);
}

/// Each `line` is one of PARTS parts of a line of the input.
constexpr std::string_view kReduceBody = R"(
  const idx whole = line / PARTS, first = line % PARTS * PART_LENGTH;
  const idx count = LESSER(PART_LENGTH, LENGTH - first);
  TOTAL total = START;
  ALONG_LINE(i, count) {
    const TOTAL next = X(whole, first + i);
    total = COMBINE(total, next);
  }
  JOIN_LANES(TOTAL, total, COMBINE);
  if (is_live && lane == 0) STORE(line, FINISH(total));
)";

/// `divisor` turns a sum into a mean.
void add_reduction(Binder& binder, Reduction kind, const Lines& lines, DType total, int64_t parts,
                   const Result& result, std::optional<int64_t> divisor) {
  const int64_t part_length = ceil_div(lines.length(), parts);
  Code code;
  lines.define(code);
  result.define_store(code);
  code.define("TOTAL", register_type(total));
  code.define("COMBINE(a, b)", combined(kind, total));
  // An element does no harm when it is compared twice.
  const bool compares = kind == Reduction::Min || kind == Reduction::Max;
  code.define("START", compares ? "X(whole, first)" : kind == Reduction::Product ? "1" : "0");
  code.define("FINISH(total)",
              divisor ? cat("total / (TOTAL)", code.number(*divisor)) : std::string("total"));
  code.number("PARTS", parts);
  code.number("PART_LENGTH", part_length);
  add_lines(binder, "reduce", code, lines.count() * parts, part_length, lines.is_dense(),
            kReduceBody);
}

void bind_reduce(Binder& binder) {
  const auto& [kind, axes] = *binder.op.as<Reduce>();
  Lines lines(binder.inputs[0], axes);
  const DType dtype = lines.operand.dtype;
  const bool is_mean = kind == Reduction::Mean;
  const DType total = is_mean && !is_float(dtype) ? wide_type(dtype) : machine_type(dtype);
  const auto divisor = is_mean ? std::optional(lines.length()) : std::nullopt;
  // A few long lines would leave most of the device idle.
  constexpr int64_t kPartLength = 4096;
  constexpr int64_t kManyLines = 1024;
  if (lines.length() > 2 * kPartLength && lines.count() < kManyLines) {
    const int64_t parts = ceil_div(lines.length(), kPartLength);
    const Operand partial = binder.scratch(total, {lines.count(), parts});
    add_reduction(binder, kind, lines, total, parts, Result::plain(partial), std::nullopt);
    lines = Lines(partial, {1});
  }
  add_reduction(binder, kind, lines, total, 1, binder.result, divisor);
}

constexpr std::string_view kSoftmaxBody = R"(
  T top = -INF, total = 0;
  ALONG_LINE(i, LENGTH) top = fmax(top, X(line, i));
  JOIN_LANES(T, top, fmax);
  ALONG_LINE(i, LENGTH) total += exp(X(line, i) - top);
  JOIN_LANES(T, total, SUM);
  if (is_live) ALONG_LINE(i, LENGTH) PUT(line, i, FINISH(X(line, i) - top));
)";

void bind_softmax(Binder& binder) {
  const auto* plain = binder.op.as<Softmax>();
  Code code;
  const Lines lines =
      define_linewise(binder, code, plain ? plain->axis : binder.op.as<LogSoftmax>()->axis);
  code.define("FINISH(shifted)", plain ? "exp(shifted) / total" : "(shifted) - log(total)");
  add_along(binder, "softmax", code, lines, kSoftmaxBody);
}

constexpr std::string_view kLayerNormBody = R"(
  T mean = 0, squares = 0;
#if CENTERS
  ALONG_LINE(i, LENGTH) mean += X(line, i);
  JOIN_LANES(T, mean, SUM);
  mean /= LENGTH;
#endif
  ALONG_LINE(i, LENGTH) {
    const T apart = X(line, i) - mean;
    squares += apart * apart;
  }
  JOIN_LANES(T, squares, SUM);
  const T scale = 1 / sqrt(squares / LENGTH + EPSILON);
  if (is_live) ALONG_LINE(i, LENGTH) PUT(line, i, (X(line, i) - mean) * scale);
)";

void bind_layer_norm(Binder& binder) {
  const auto& [axis, epsilon, centers] = *binder.op.as<LayerNorm>();
  Code code;
  const Lines lines = define_linewise(binder, code, axis);
  code.define("CENTERS", centers ? "1" : "0");
  code.define("EPSILON", literal(epsilon, lines.operand.dtype));
  add_along(binder, "norm", code, lines, kLayerNormBody);
}

constexpr std::string_view kArgExtremeBody = R"(
  T best = X(line, 0);
  ALONG_LINE(i, LENGTH) {
    const T next = X(line, i);
    best = COMBINE(best, next);
  }
  JOIN_LANES(T, best, COMBINE);
  idx first = LENGTH;
  ALONG_LINE(i, LENGTH) {
    const T next = X(line, i);
    if (next == best || next != next) first = LESSER(first, i);
  }
  JOIN_LANES(idx, first, LESSER);
  if (is_live && lane == 0) STORE(line, first);
)";

void bind_arg_extreme(Binder& binder) {
  const auto& [axis, largest] = *binder.op.as<ArgExtreme>();
  const Lines lines(binder.inputs[0], {axis});
  Code code;
  lines.define(code);
  binder.result.define_store(code);
  code.define("COMBINE(a, b)",
              combined(largest ? Reduction::Max : Reduction::Min, lines.operand.dtype));
  add_along(binder, "arg_extreme", code, lines, kArgExtremeBody);
}

constexpr std::string_view kCumulateBody = R"(
  T total = 0;
  for (idx i = 0; i < LENGTH; ++i) {
    const T next = X(at, i);
    total = i == 0 ? next : COMBINE(total, next);
    PUT(at, i, total);
  }
)";

void bind_cumulate(Binder& binder) {
  const auto& [kind, axis] = *binder.op.as<Cumulate>();
  Code code;
  const Lines lines = define_linewise(binder, code, axis);
  code.define("COMBINE(a, b)", combined(kind, lines.operand.dtype));
  binder.add_each("cumulate", code, lines.count(), kCumulateBody);
}

template <class... Ops>
bool computes(const Site& site) {
  return (site.op.as<Ops>() || ...) && site.is_computable();
}

}  // namespace

const KernelType kReduce{"lines", computes<Reduce>, bind_reduce};
const KernelType kArgExtreme{"lines", computes<ArgExtreme>, bind_arg_extreme};
const KernelType kCumulate{"lines", computes<Cumulate>, bind_cumulate};
const KernelType kSoftmax{.name = "lines",
                          .accepts = computes<Softmax, LogSoftmax>,
                          .bind = bind_softmax,
                          .works_in_place = true};
const KernelType kLayerNorm{.name = "lines",
                            .accepts = computes<LayerNorm>,
                            .bind = bind_layer_norm,
                            .works_in_place = true};

}  // namespace infer::gpu
