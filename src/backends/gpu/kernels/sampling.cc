// Kernels in which each result is made from a few neighbours.

#include "backends/gpu/kernel_table.h"
#include "backends/gpu/numbers.h"
#include "backends/gpu/taps.h"
#include "core/element_type.h"
#include "ops/pool.h"
#include "ops/resize.h"

namespace infer::gpu {
namespace {

constexpr std::string_view kPoolBody = R"(
  const idx pixel = at / CHANNELS, channel = at % CHANNELS;
  T total = START;
  for (idx tap = 0; tap < TAPS; ++tap) {
    if (IS_INSIDE) {
      const T next = X;
      total = COMBINE(total, next);
    }
  }
  STORE(at, total);
)";

/// The greatest of no elements.
std::string lowest(DType dtype) {
  return is_float(dtype) ? "-INF" : converted(DType::F32, dtype, "(-INF)");
}

void bind_pool(Binder& binder) {
  const auto& [window, kind] = *binder.op.as<Pool>();
  const Operand& x = binder.inputs[0];
  const Shape& shape = binder.result.output.shape;
  const bool is_max = kind == Pool::Kind::Max;
  Code code;
  binder.result.define_store(code);
  const Tap tap(code, window, binder.sizes, shape, x.shape, "pixel", "tap");
  code.define("T", register_type(x.dtype));
  code.number("CHANNELS", shape.back());
  code.number("TAPS", volume(window.sizes()));
  code.define("IS_INSIDE", tap.is_inside);
  code.define("X", code.load(x, tap.offset(code, x, "channel")));
  code.define("START", is_max ? lowest(x.dtype) : "0");
  code.define("COMBINE(a, b)", combined(is_max ? Reduction::Max : Reduction::Sum, x.dtype));
  binder.add_each("pool", code, volume(shape), kPoolBody);
}

bool accepts_pool(const Site& site) {
  const auto* op = site.op.as<Pool>();
  if (!op || !op->window.channels_last || !site.is_computable()) return false;
  const DType dtype = site.inputs[0].dtype();
  return is_float(dtype) || (op->kind == Pool::Kind::Max && is_integer(dtype));
}

/// A position whose first source is negative lies outside the image.
constexpr std::string_view kResizeBody = R"(
  const idx outer = at / INNER / LENGTH, inner = at % INNER, first = at / INNER % LENGTH * TAPS;
  T total = OUTSIDE;
  if (SOURCES[first] >= 0) {
#ifdef WEIGHTS
    total = 0;
    for (idx tap = first; tap < first + TAPS; ++tap) total += WEIGHTS[tap] * X((idx)SOURCES[tap]);
#else
    total = X((idx)SOURCES[first]);
#endif
  }
  STORE(at, total);
)";

void bind_resize(Binder& binder) {
  const auto& op = *binder.op.as<Resize>();
  const Operand& x = binder.inputs[0];
  const auto [outer, length, inner] = AroundAxis(binder.result.output.shape, op.axis);
  const Resampling table = op.resampling(x.size(op.axis), length);
  for (int64_t at = 0; at < length; ++at) {
    if (table.is_outside[at]) table.sources[at * table.taps] = -1;
  }
  Code code;
  binder.result.define_store(code);
  code.define("T", register_type(x.dtype));
  code.number("INNER", inner);
  code.number("LENGTH", length);
  code.number("TAPS", table.taps);
  code.define("OUTSIDE", literal(op.outside_value, x.dtype));
  code.define("SOURCES", code.pointer(binder.table(table.memory[0])));
  if (table.taps > 1) {
    code.define("WEIGHTS", code.pointer(binder.table(table.memory[1].cast(machine_type(x.dtype)))));
  }
  const std::string before = code.offset("outer", x.axes(0, op.axis));
  const std::string after = code.offset("inner", x.axes(op.axis + 1, x.rank()));
  code.define("X(source)",
              code.load(x, cat(before, " + ", code.offset("source", x, op.axis), " + ", after)));
  binder.add_each("resize", code, outer * length * inner, kResizeBody);
}

bool accepts_resize(const Site& site) {
  return site.op.as<Resize>() && site.is_computable() && is_float(site.inputs[0].dtype());
}

}  // namespace

const KernelType kPool{"window", accepts_pool, bind_pool};
const KernelType kResize{"resampling", accepts_resize, bind_resize};

}  // namespace infer::gpu
