#include "backends/gpu/kernel_table.h"
#include "ops/bit_cast.h"
#include "ops/concat.h"
#include "ops/pad.h"

namespace infer::gpu {
namespace {

/// A square of each plane goes through local memory, so that both reading and writing are dense.
constexpr std::string_view kTransposition = R"(
  LOCAL T square[32][33];
  const idx across = (WIDTH + 31) / 32, down = (HEIGHT + 31) / 32;
  const idx left = GROUP % across * 32, top = GROUP / across % down * 32;
  const idx plane = GROUP / across / down;
  const int fast = THREAD % 32;
  for (int slow = THREAD / 32; slow < 32; slow += THREADS / 32) {
    if (top + fast < HEIGHT && left + slow < WIDTH) {
      square[fast][slow] = SOURCE(plane, top + fast, left + slow);
    }
  }
  BARRIER;
  for (int slow = THREAD / 32; slow < 32; slow += THREADS / 32) {
    if (top + slow < HEIGHT && left + fast < WIDTH) {
      TARGET(plane, top + slow, left + fast) = square[slow][fast];
    }
  }
)";

/// The source is dense along its last axis but one, and the target along its last.
void add_transposition(Binder& binder, const Operand& source, const Operand& target) {
  const int planes = source.rank() - 2;
  Code code;
  const auto element = [&](const Operand& x) {
    const std::string plane = code.offset("plane", x.axes(0, planes));
    const std::string row = code.offset("row", x, -2);
    const std::string column = code.offset("column", x, -1);
    return cat(code.pointer(x), '[', plane, " + ", row, " + ", column, ']');
  };
  code.define("SOURCE(plane, row, column)", element(source));
  code.define("TARGET(plane, row, column)", element(target));
  code.define("T", size_of(source.dtype) > sizeof(std::uint32_t) ? "u64" : "u32");
  code.number("HEIGHT", source.size(-2));
  code.number("WIDTH", source.size(-1));
  binder.add_groups("transpose", code,
                    volume(source.axes(0, planes).shape) * ceil_div(source.size(-2), 32) *
                        ceil_div(source.size(-1), 32),
                    kTransposition);
}

void add_copy(Binder& binder, const Operand& from, const Operand& to) {
  constexpr int64_t kLeastSide = 12;
  const Operand source = from.as_bits();
  const Operand target = to.as_bits();
  for (int axis = 0; axis < source.rank() - 1; ++axis) {
    if (source.stride(axis) == 1 && std::min(source.size(axis), source.size(-1)) >= kLeastSide) {
      const Permutation order = Permutation::move(source.rank(), axis, -2);
      return add_transposition(binder, source.permuted(order), target.permuted(order));
    }
  }
  binder.add_map(source, Result::plain(target));
}

void bind_concat(Binder& binder) {
  const int axis = binder.op.as<Concat>()->axis;
  int64_t start = 0;
  for (const Operand& part : binder.inputs) {
    add_copy(binder, part, binder.result.output.slice(axis, start, part.size(axis)));
    start += part.size(axis);
  }
}

/// The position of an axis of this size that padding takes from, for one at `at`.
std::string folded(Pad::Mode mode, const std::string& at, const std::string& size) {
  const auto modulo = [&](const std::string& period) {
    return cat("((", at, " % ", period, " + ", period, ") % ", period, ')');
  };
  if (mode == Pad::Mode::Wrap) return modulo(size);
  if (mode != Pad::Mode::Reflect) return cat("GREATER(0, LESSER(", at, ", ", size, " - 1))");
  const std::string period = cat("GREATER(2 * ", size, " - 2, 1)");
  return cat("LESSER(", modulo(period), ", ", period, " - ", modulo(period), ')');
}

void bind_pad(Binder& binder) {
  const auto& op = *binder.op.as<Pad>();
  const Operand x = binder.inputs[0].as_bits();
  const Operand y = binder.result.output.as_bits();
  Code code;
  Result::plain(y).define_store(code);
  const std::vector<std::string> positions = code.coordinates("at", y.shape);
  std::string offset = "0";
  std::string is_inside = "true";
  for (int axis = 0; axis < x.rank(); ++axis) {
    std::string at = positions[axis];
    if (x.size(axis) != y.size(axis)) {
      const std::string size = code.number(x.size(axis));
      at = cat('(', at, " - ", code.number(binder.sizes(op.before[axis])), ')');
      is_inside += cat(" && ", at, " >= 0 && ", at, " < ", size);
      at = folded(op.mode, at, size);
    }
    offset += cat(" + ", code.offset(at, x, axis));
  }
  std::string value = code.load(x, offset);
  if (op.mode == Pad::Mode::Constant) {
    value = cat(is_inside, " ? ", value, " : ", code.load(binder.inputs[1].as_bits(), "0"));
  }
  code.define("PADDED", cat('(', value, ')'));
  binder.add_each("pad", code, volume(y.shape), "  STORE(at, PADDED);\n");
}

}  // namespace

const KernelType kCopy{
    "copy", [](const Site& site) { return site.op.as<BitCast>() && site.is_computable(); },
    [](Binder& binder) { add_copy(binder, binder.inputs[0], binder.result.output); }, false};

const KernelType kConcat{"copy", [](const Site& site) { return site.op.as<Concat>() != nullptr; },
                         bind_concat, false};

const KernelType kPad{"pad", [](const Site& site) { return site.op.as<Pad>() != nullptr; },
                      bind_pad, false};

}  // namespace infer::gpu
