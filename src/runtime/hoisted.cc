#include "runtime/hoisted.h"

#include "core/job.h"

namespace infer {

HoistedResults run_hoisted_steps(const Binding& binding, const Device& device,
                                 std::vector<Buffer>& buffers) {
  const Plan& plan = binding.plan();
  const Sizes sizes = binding.sizes();
  for (const Step& step : binding.stage().hoisted) {
    poll_cancellation();
    const Launch launch = bind_kernel(plan, step, sizes);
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
      buffers[number] = is_plain(slot.dtype)
                            ? device.allocate(slot_bytes(slot, sizes))
                            : device.stand_in(Tensor::uninitialized(slot.dtype, sizes(slot.shape)));
      addresses.push_back({buffers[number].get()});
    }
    const Buffer scratch = device.allocate(launch.scratch_bytes);
    addresses.push_back({scratch.get()});
    run_step(step, launch, addresses);
    device.finish();
    for (const int slot : step.flushes) buffers[slot].reset();
  }
  HoistedResults results;
  for (const Step& step : binding.stage().hoisted) {
    for (const int slot : step.outputs) {
      if (!buffers[slot]) continue;
      results.buffers.emplace_back(slot, buffers[slot]);
      results.bytes += slot_bytes(plan.slots[slot], sizes);
    }
  }
  return results;
}

}  // namespace infer
