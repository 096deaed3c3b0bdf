#include "runtime/executor.h"

#include <unistd.h>

#include <algorithm>
#include <exception>
#include <random>

#include "core/float_mode.h"
#include "core/graph_ops.h"
#include "core/hash.h"
#include "runtime/arena_guard.h"
#include "runtime/launch.h"
#include "runtime/residence.h"

namespace infer {
namespace {

/// Two plans may round differently, and so disagree for ever about a size that hangs on a rounding.
constexpr int kMostRestartsWithoutProgress = 16;

bool overlap(const Tensor& a, const Tensor& b) {
  if (a.is_on_device() || b.is_on_device()) return a.residence() == b.residence();
  if (!a.data()) return false;
  const auto start = [](const Tensor& tensor) {
    return reinterpret_cast<std::uintptr_t>(tensor.data());
  };
  return std::max(start(a), start(b)) <
         std::min(start(a) + a.byte_size(), start(b) + b.byte_size());
}

std::uint64_t unrepeatable_seed() {
  static const std::uint64_t start = std::random_device()();
  static std::atomic<std::uint64_t> count = 0;
  // Forked processes inherit both.
  return random_bits(random_bits(start, getpid()), count++);
}

}  // namespace

Executor::Executor(Engine& engine) : engine_(engine), state_(engine.source(), engine.device()) {
  call_.source = engine.shared_source();
  set_seed(unrepeatable_seed());
}

void Executor::set_seed(std::uint64_t seed) { entropy = {.seed = seed}; }

void Executor::LetGo::operator()(Executor* self) const {
  // An arena that was grown for a call that failed could leave no room for a smaller one.
  if (std::uncaught_exceptions() > 0) self->arena_.reset();
  try {
    // Assigning keeps the memory of their shapes, which the next call would allocate again.
    static const Tensor nothing;
    std::ranges::fill(self->call_.inputs, nothing);
  } catch (const std::bad_alloc&) {
    self->call_.inputs.clear();
  }
  self->buffers_.clear();
  self->outputs_.clear();
  self->on_device_ = {};
}

void Executor::fill_call(const NamedTensors& inputs, const Selection& selection,
                         const NamedTensors& into, StateStart& start) {
  engine_.checker().take(inputs, call_);
  state_.add_inputs(start, call_);
  engine_.checker().complete(selection, state_.tied_outputs(), call_);
  on_device_ = selection.on_device;
  check_destinations(into);
  state_.add_outputs(call_);
}

template <class Attempt>
void Executor::make_call(const NamedTensors& inputs, const Selection& selection,
                         const NamedTensors& into, const Attempt& attempt) {
  for (StateStart start(call_, state_.tied_inputs());;) {
    fill_call(inputs, selection, into, start);
    try {
      return attempt(start);
    } catch (const Error& error) {
      if (!start.may_be_cause_of(error)) throw;
      start.try_next_size(error);
    }
  }
}

NamedTensors Executor::run(const NamedTensors& inputs, const Selection& selection,
                           const NamedTensors& into) {
  const Job job(engine_.heap(), &cancellation_, this);
  const FloatMode mode(FloatMode::Denormals::Kept);
  const std::unique_ptr<Executor, LetGo> cleanup(this);
  ++entropy.moment;
  make_call(inputs, selection, into, [&](StateStart& start) {
    execute(into);
    const auto is_empty = [](const auto& output) { return output.first.size() == 0; };
    state_.check(start, std::ranges::any_of(outputs_, is_empty));
  });
  engine_.count_call(!has_missed_);
  std::vector<NamedTensors::Entry> named;
  named.reserve(outputs_.size());
  for (auto& [tensor, slot] : outputs_) {
    named.emplace_back(output_name(named.size()), std::move(tensor));
  }
  state_.commit();
  return NamedTensors(std::move(named));
}

void Executor::prepare(const NamedTensors& inputs, const Selection& selection) {
  const Job job(engine_.heap(), &cancellation_);
  const FloatMode mode(FloatMode::Denormals::Kept);
  const std::unique_ptr<Executor, LetGo> cleanup(this);
  make_call(inputs, selection, {}, [&](const StateStart& /*start*/) { choose_plan(); });
  buffers_.assign(plan_->slots.size(), nullptr);
  state_.lend(*plan_, call_, buffers_);
  sizes_ = call_.sizes;
  enter_stage(0);
  engine_.cache().keep(stages_[0]);
}

bool Executor::ask_cache(bool (PlanCache::*question)(const Call&), const NamedTensors& inputs,
                         const Selection& selection) {
  const std::unique_ptr<Executor, LetGo> cleanup(this);
  PlanCache& cache = engine_.cache();
  StateStart start(call_, state_.tied_inputs());
  do {
    fill_call(inputs, selection, {}, start);
    if (const auto plan = cache.find_plan(call_, call_.sizes)) {
      state_.raise_capacities(*plan, call_);
      if ((cache.*question)(call_)) return true;
    }
  } while (start.advance());
  return false;
}

void Executor::release_memory() {
  arena_.reset();
  stages_.clear();
  use_plan(nullptr);
  const Job job(engine_.heap());
  state_.shrink();
  engine_.heap().trim();
  engine_.device().trim();
}

std::vector<std::shared_ptr<const Binding>> Executor::bindings() const {
  std::vector<std::shared_ptr<const Binding>> all;
  for (const HeldStage& stage : stages_) all.push_back(stage.binding);
  return all;
}

void Executor::run_body(const std::shared_ptr<const Source>& body, std::uint64_t turn,
                        std::span<const Tensor> inputs, std::vector<Tensor>& outputs) {
  std::unique_ptr<Executor>& inner = bodies_[body.get()];
  if (!inner) {
    inner = std::make_unique<Executor>(engine_);
    inner->call_.source = body;
  }
  const Job job(engine_.heap(), Job::cancellation(), inner.get());
  const std::unique_ptr<Executor, LetGo> cleanup(inner.get());
  fill_unchecked(inputs, inner->call_);
  inner->entropy = {entropy.seed, random_bits(turn, entropy.moment)};
  inner->execute({});
  has_missed_ = has_missed_ || inner->has_missed_;
  outputs.clear();
  for (auto& [tensor, slot] : inner->outputs_) outputs.push_back(std::move(tensor));
}

void Executor::execute(const NamedTensors& into) {
  has_missed_ = false;
  choose_plan();
  size_t most_sizes = 0;
  for (int stalls = 0; !try_plan(into);) {
    if (sizes_.size() <= most_sizes && ++stalls > kMostRestartsWithoutProgress) {
      fail("a size that depends on data keeps changing between attempts to run the model");
    }
    most_sizes = std::max(most_sizes, sizes_.size());
    use_plan(engine_.plan_for(call_, sizes_));
  }
  download_outputs();
}

void Executor::choose_plan() {
  const bool fits_last = plan_ && !plan_->is_probe && plan_->signature == call_.signature &&
                         (is_bound(0, call_.sizes) || plan_->symbols->admit(call_.sizes));
  if (!fits_last) use_plan(engine_.plan_for(call_, call_.sizes));
}

void Executor::use_plan(std::shared_ptr<const Plan> plan) {
  plan_ = std::move(plan);
  bodies_.clear();
}

void Executor::check_destinations(const NamedTensors& into) const {
  const auto is_output = [&](const std::string& name) {
    return std::ranges::count_if(call_.wanted, [&](const Wanted& wanted) {
             return engine_.source().outputs()[wanted.output].name == name;
           }) == 1;
  };
  for (const std::string& name : on_device_) {
    if (is_output(name) && !into.find(name)) continue;
    fail(quote(name), " cannot stay on the device: it is not a new output of this run");
  }
  for (const auto& [name, tensor] : into) {
    if (!is_output(name)) {
      fail("a tensor is given for ", quote(name), ", which is not one of this run's outputs");
    }
    const auto overlaps = [&](const Tensor& other) {
      return &other != &tensor && overlap(other, tensor);
    };
    if (std::ranges::any_of(call_.inputs, overlaps) ||
        std::ranges::any_of(into, overlaps, &NamedTensors::Entry::second)) {
      fail("the tensor given for output ", quote(name), " overlaps another tensor of this run");
    }
  }
}

bool Executor::is_bound(size_t stage, const Shape& sizes) const {
  return stage < stages_.size() && stages_[stage].binding->shared_plan() == plan_ &&
         stages_[stage].binding->values() == sizes;
}

bool Executor::try_plan(const NamedTensors& into) {
  const Plan& plan = *plan_;
  outputs_.resize(call_.wanted.size() - plan.states.size());
  buffers_.assign(plan.slots.size(), nullptr);
  state_.lend(plan, call_, buffers_);
  sizes_ = call_.sizes;
  for (const int slot : plan.input_slots) {
    buffers_[slot] = fetch(call_.inputs[plan.slots[slot].index], *plan.slots[slot].backend);
  }

  for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
    const Binding& binding = enter_stage(stage);
    reserve_arena(binding);
    make_fresh_tensors(binding, into);
    engine_.device().batch([&] { run_steps(binding); });
    if (const auto& measured = binding.stage().measured) {
      const size_t checked = sizes_.size();
      const TensorType type{DType::I64, binding.sizes()(measured->layout.shape)};
      const Backend& side = *plan.slots[measured->slot].backend;
      Measure::read(side.download(resolve(binding.measured()), type), sizes_);
      if (!plan.symbols->admit(sizes_, checked)) return false;
    }
  }
  stages_.resize(plan.stages.size());
  return !plan.is_probe;
}

Fitted Executor::bind_stage(size_t number) {
  const Binding* sibling = number < stages_.size() ? stages_[number].binding.get() : nullptr;
  has_missed_ = true;
  engine_.count_binding();
  return {std::make_shared<const Binding>(
      plan_, sizes_, number > 0 ? stages_[number - 1].binding.get() : nullptr,
      sibling && sibling->shared_plan() == plan_ ? sibling : nullptr)};
}

const Binding& Executor::enter_stage(size_t number) {
  PlanCache& cache = engine_.cache();
  bool is_first_use = false;
  if (!is_bound(number, sizes_)) {
    Fitted found = cache.find_stage(*plan_, sizes_);
    is_first_use = !found.binding;
    if (is_first_use) found = bind_stage(number);
    stages_.resize(std::max(stages_.size(), number + 1));
    stages_[number] = {std::move(found)};
  }
  HeldStage& stage = stages_[number];
  if (!stage.hoisted) {
    stage.hoisted = std::make_shared<const HoistedResults>(
        run_hoisted_steps(*stage.binding, engine_.device(), buffers_));
  }
  for (const auto& [slot, buffer] : stage.hoisted->buffers) buffers_[slot] = buffer;
  if (is_first_use) {
    // Many shapes never come again, and their results would push out those of the others. The
    // sizes of a growing state are such that not even the binding is worth keeping.
    const auto grows = [](const StateUse& state) { return state.grown_length.has_value(); };
    if (std::ranges::none_of(plan_->states, grows)) cache.keep({stage.binding});
  } else if (const size_t removals = cache.removals(); stage.kept_at != removals) {
    cache.keep(stage);
    stage.kept_at = removals;
  }
  return *stage.binding;
}

void Executor::reserve_arena(const Binding& binding) {
  if (arena_ && arena_bytes_ >= binding.arena_bytes()) return;
  const Backend& device = engine_.device();
  // Between calls nothing in it is live, so the old one can go first.
  Buffer old = std::exchange(arena_, nullptr);
  if (binding.stage_number() == 0) old.reset();
  arena_ = device.allocate(binding.arena_bytes());
  if (old) device.copy({old.get()}, {arena_.get()}, {arena_bytes_});
  arena_bytes_ = binding.arena_bytes();
}

void Executor::make_fresh_tensors(const Binding& binding, const NamedTensors& into) {
  const Plan& plan = binding.plan();
  for (const int number : binding.stage().fresh_slots) {
    const Slot& slot = plan.slots[number];
    const bool is_output = slot.index >= 0;
    Shape shape = binding.sizes()(is_output ? plan.output_shapes[slot.index] : slot.shape);
    if (slot.index >= std::ssize(outputs_)) {
      buffers_[number] = state_.replace(slot.index - outputs_.size(), slot.dtype, std::move(shape));
      continue;
    }
    const Tensor* const given = is_output ? into.find(output_name(slot.index)) : nullptr;
    if (given &&
        (given->dtype() != slot.dtype || given->shape() != shape || !given->is_contiguous())) {
      fail("output ", quote(output_name(slot.index)), " needs a contiguous tensor of ", slot.dtype,
           " ", shape, ", but was given one of ", given->dtype(), " ", given->shape());
    }
    const bool stays = is_output && std::ranges::count(on_device_, output_name(slot.index)) > 0;
    Tensor tensor = given   ? *given
                    : stays ? Residence::allocate(engine_.shared_device(), slot.dtype, shape)
                            : Tensor::uninitialized(slot.dtype, std::move(shape));
    buffers_[number] = stand_in(tensor, *slot.backend);
    if (is_output) outputs_[slot.index] = {std::move(tensor), number};
  }
}

Address Executor::resolve(const Reference& reference) const {
  if (reference.base == Reference::kFixed) return reference.address;
  return {(reference.base == Reference::kArena ? arena_ : buffers_[reference.base]).get(),
          reference.address.offset};
}

void Executor::run_steps(const Binding& binding) {
  const std::span guarded(static_cast<std::byte*>(arena_.get()),
                          kIsSanitized && engine_.device().is_host() ? arena_bytes_ : 0);
  for (const BoundStep& bound : binding.steps()) {
    const ArenaGuard guard(binding, bound, guarded);
    addresses_.clear();
    for (const Reference& operand : bound.operands) addresses_.push_back(resolve(operand));
    const auto start = observer_ ? Cancellation::Clock::now() : Cancellation::Clock::time_point();
    poll_cancellation();
    run_step(*bound.step, *bound.launch, addresses_, {arena_.get(), bound.scratch_offset});
    if (!observer_) continue;
    engine_.device().finish();
    observer_(*bound.step,
              std::chrono::duration<double>(Cancellation::Clock::now() - start).count());
  }
}

const std::string& Executor::output_name(size_t index) const {
  return call_.source->outputs()[call_.wanted[index].output].name;
}

void Executor::download_outputs() {
  std::vector<Download> downloads;
  for (const auto& [tensor, slot] : outputs_) {
    deliver(buffers_[slot], *plan_->slots[slot].backend, tensor, downloads);
  }
  const Backend& device = engine_.device();
  downloads.empty() ? device.finish() : device.read(downloads);
  // What a device was given runs to its end, however long that takes.
  if (!device.is_host()) poll_cancellation();
}

}  // namespace infer
