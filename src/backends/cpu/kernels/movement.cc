#include <cstring>

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/strided_copy.h"
#include "core/graph_ops.h"
#include "ops/concat.h"
#include "ops/gather.h"

namespace infer::cpu {
namespace {

/// A `Copy` is a `Concat` of one part.
class ConcatKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) { return site.op.as<Concat>() || site.op.as<Copy>(); }

  explicit ConcatKernel(const Site& site)
      : threads_(site.threads),
        dtype_(site.inputs[0].dtype()),
        axis_(site.op.as<Concat>() ? site.op.as<Concat>()->axis : 0) {}

  std::string name() const override { return "copy"; }
  bool reads(int /*input*/, const Layout& /*layout*/) const override { return true; }
  bool writes(const Layout& /*layout*/) const override { return true; }

  Launch bind(const BoundOperands& operands) const override {
    const Shape& strides = operands.result_strides;
    std::vector<std::pair<size_t, StridedCopy>> parts;
    size_t offset = 0;
    for (const Strided& part : operands.inputs) {
      parts.emplace_back(offset, StridedCopy(dtype_, part.shape, strides, part.strides));
      if (!strides.empty()) offset += part.shape[axis_] * strides[axis_] * size_of(dtype_);
    }
    return {[this, parts](const Frame& frame) {
      for (size_t index = 0; index < parts.size(); ++index) {
        parts[index].second.run(threads_, pointer(frame.outputs[0]) + parts[index].first,
                                pointer(frame.inputs[index]));
      }
    }};
  }

 private:
  Threads threads_;
  DType dtype_;
  int axis_;
};

/// A size that the compiler knows turns `memcpy` into one move.
template <int kBytes>
void gather_run(std::byte* to, const std::byte* from, std::span<const int64_t> indices,
                int64_t length, int64_t bytes) {
  const int64_t size = kBytes > 0 ? kBytes : bytes;
  for (const int64_t index : indices) {
    std::memcpy(to, from + checked_index(index, length) * size, size);
    to += size;
  }
}

class GatherKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    return site.op.as<Gather>() && is_plain(site.inputs[0].dtype());
  }

  explicit GatherKernel(const Site& site)
      : threads_(site.threads), dtype_(site.inputs[0].dtype()), axis_(site.op.as<Gather>()->axis) {}

  std::string name() const override { return "copy"; }

  Launch bind(const BoundOperands& operands) const override {
    return {[this, around = AroundAxis(operands.inputs[0].shape, axis_),
             count = volume(operands.inputs[1].shape)](const Frame& frame) {
      const int64_t bytes = around.inner * static_cast<int64_t>(size_of(dtype_));
      const auto gather = bytes == 4 ? gather_run<4> : bytes == 8 ? gather_run<8> : gather_run<0>;
      const std::span<const int64_t> indices(pointer<int64_t>(frame.inputs[1]), count);
      threads_.for_ranges(
          around.outer * count, around.inner, [&](int64_t first, int64_t last, int) {
            for (int64_t item = first; item < last;) {
              const int64_t run = std::min(last - item, count - item % count);
              gather(pointer(frame.outputs[0]) + item * bytes,
                     pointer(frame.inputs[0]) + item / count * around.length * bytes,
                     indices.subspan(item % count, run), around.length, bytes);
              item += run;
            }
          });
    }};
  }

 private:
  Threads threads_;
  DType dtype_;
  int axis_;
};

}  // namespace

const KernelType kConcat = KernelType::of<ConcatKernel>();
const KernelType kGather = KernelType::of<GatherKernel>();

}  // namespace infer::cpu
