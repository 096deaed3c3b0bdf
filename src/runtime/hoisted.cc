#include "runtime/hoisted.h"

#include "core/job.h"
#include "runtime/launch.h"

namespace infer {

HoistedResults run_hoisted_steps(const Binding& binding, const Backend& device,
                                 std::vector<Buffer>& buffers) {
  const Plan& plan = binding.plan();
  const Sizes sizes = binding.sizes();
  for (const Step& step : binding.stage().hoisted) {
    poll_cancellation();
    const Launch launch = SizedOperands(plan, step, sizes).bind(step);
    std::vector<Address> addresses;
    for (const auto& [number, layout] : step.inputs) {
      Address& address = addresses.emplace_back();
      if (number == Operand::kHeld) continue;
      const Slot& slot = plan.slots[number];
      address = {(slot.kind == Slot::Kind::Constant ? slot.constant : buffers[number]).get(),
                 sizes(layout.offset) * size_of(slot.dtype)};
    }
    for (const int number : step.outputs) {
      const Slot& slot = plan.slots[number];
      buffers[number] =
          is_plain(slot.dtype)
              ? slot.backend->allocate(sizes(slot.bytes))
              : slot.backend->stand_in(Tensor::uninitialized(slot.dtype, sizes(slot.shape)));
      addresses.push_back({buffers[number].get()});
    }
    const Buffer scratch = device.allocate(launch.scratch_bytes);
    run_step(step, launch, addresses, {scratch.get()});
    device.finish();
    for (const int slot : step.flushes) buffers[slot].reset();
  }
  HoistedResults results;
  for (const Step& step : binding.stage().hoisted) {
    for (const int slot : step.outputs) {
      if (!buffers[slot]) continue;
      results.buffers.emplace_back(slot, buffers[slot]);
      results.bytes += sizes(plan.slots[slot].bytes);
    }
  }
  return results;
}

}  // namespace infer
