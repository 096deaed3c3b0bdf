#include "runtime/launch.h"

#include "core/job.h"
#include "core/machine.h"

namespace infer {
namespace {

std::string place_of(const Step& step) { return cat(step.op, " ", quote(step.name)); }

}  // namespace

SizedOperands::SizedOperands(const Plan& plan, const Step& step, Sizes sizes) {
  inputs_.reserve(step.inputs.size());
  for (const auto& [slot, layout] : step.inputs) {
    inputs_.push_back({sizes(layout.shape), sizes(layout.strides)});
  }
  for (const int slot : step.outputs) {
    // A kernel may list its work as it binds, which would exhaust memory before any tensor did.
    if (const size_t bytes = sizes(plan.slots[slot].bytes); bytes > usable_memory()) {
      throw Error(cat(place_of(step), ": out of memory: its result needs ", bytes,
                      " bytes, and the process can get ", usable_memory()),
                  Error::Kind::OutOfMemory);
    }
    outputs_.push_back(sizes(plan.slots[slot].shape));
  }
  const auto& within = plan.slots[step.outputs[0]].within;
  operands_ = {inputs_, outputs_, sizes,
               within ? sizes(within->layout.strides) : row_major_strides(outputs_[0])};
}

Launch SizedOperands::bind(const Step& step) const {
  return at_place([&] { return place_of(step); }, [&] { return step.kernel->bind(operands_); });
}

void run_step(const Step& step, const Launch& launch, std::span<const Address> addresses,
              Address scratch) {
  const size_t inputs = step.inputs.size();
  Buffer on_host;  // The arena lies on the device.
  if (step.is_on_host) scratch = {(on_host = Job::heap().allocate(launch.scratch_bytes)).get()};
  const Frame frame{addresses.first(inputs), addresses.subspan(inputs), scratch, step.op,
                    step.name};
  at_place([&] { return place_of(step); }, [&] { launch.run(frame); });
}

}  // namespace infer
