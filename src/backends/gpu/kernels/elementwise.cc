#include "backends/gpu/kernel_table.h"
#include "ops/iota.h"

namespace infer::gpu {
namespace {

void bind_iota(Binder& binder) {
  Code code;
  binder.result.define_store(code);
  binder.add_each("iota", code, binder.result.output.size(0), "  STORE(at, at);\n");
}

}  // namespace

const KernelType kElementwise{
    .name = "elementwise",
    .accepts = [](const Site& site) { return site.op.as<Elementwise>() || site.op.as<Fused>(); },
    .bind = [](Binder& binder) { binder.add_map(binder.inputs[0], binder.result); },
    .works_in_place = true};

const KernelType kIota{"iota", [](const Site& site) { return site.op.as<Iota>() != nullptr; },
                       bind_iota, false};

}  // namespace infer::gpu
