#include "runtime/state.h"

#include <algorithm>
#include <ranges>

#include "runtime/residence.h"

namespace infer {
namespace {

/// Each step reads the whole cache anyway, so moving it now and then costs less than the memory
/// that doubling would leave idle.
int64_t capacity_for(int64_t length) {
  constexpr int64_t kLeastSpare = 64;
  return checked_add(length, std::max(length / 8, kLeastSpare));
}

/// As `Tensor::byte_size`, before there is a tensor.
int64_t byte_size(DType dtype, const Shape& shape) {
  return checked_mul(volume(shape), static_cast<int64_t>(size_of(dtype)));
}

[[noreturn]] void refuse_without_growth() {
  fail("no state grows, as far as the graph shows: if one does, give its axis in the StateLink");
}

int checked_axis(const Port& port, int axis) {
  const int rank = port.shape ? static_cast<int>(port.shape->size()) : limits::kRank;
  const int from_start = axis < 0 && port.shape ? axis + rank : axis;
  if (from_start < 0 || from_start >= rank || !is_open_axis(port, from_start)) {
    fail("the state ", quote(port.name), " (", declared_shape(port), ") cannot grow along axis ",
         axis);
  }
  return from_start;
}

}  // namespace

Shape State::Entry::room() const {
  Shape shape = now.shape;
  if (axis) shape[*axis] = now.capacity;
  return shape;
}

State::State(const Source& source, const Backend& device, std::span<const StateLink> links)
    : source_(&source), device_(&device) {
  if (links.empty()) return;
  tied_outputs_.resize(source.outputs().size());
  tied_inputs_.resize(source.inputs().size());
  for (const StateLink& link : links) {
    const int input = port_number("input", link.input, source.inputs());
    const int output = port_number("output", link.output, source.outputs());
    const Port& port = source.inputs()[input];
    if (!is_plain(port.dtype) || port.is_type_open) {
      unsupported("the state ", quote(port.name), " is ", declared_type(port), ", not numbers");
    }
    if (tied_inputs_[input]) fail("input ", quote(port.name), " is tied to two outputs");
    tied_inputs_[input] = true;
    tied_outputs_[output] = true;
    entries_.push_back({&port, input, output});
    if (link.axis) entries_.back().axis = checked_axis(port, *link.axis);
  }
  const auto found = source.growing_axes(links);
  for (size_t number = 0; number < entries_.size(); ++number) {
    if (!entries_[number].axis) entries_[number].axis = found[number];
  }
}

std::vector<StateLink> State::links() const {
  std::vector<StateLink> all;
  for (const Entry& entry : entries_) {
    all.push_back({source_->outputs()[entry.output].name, entry.port->name, entry.axis});
  }
  return all;
}

State::Contents State::allocate(const Entry& entry, DType dtype, Shape shape) const {
  check_input(*entry.port, Tensor::share(nullptr, dtype, shape));
  if (entry.axis >= std::ssize(shape)) {
    fail("the state ", quote(entry.port->name), " of shape ", shape, " has no axis ", *entry.axis);
  }
  const int64_t capacity = entry.axis ? shape[*entry.axis] : 0;
  Buffer buffer = device_->allocate(byte_size(dtype, shape));
  return {std::move(shape), capacity, std::move(buffer)};
}

State::Contents State::upload(const Entry& entry, const Tensor& tensor) const {
  Contents contents = allocate(entry, tensor.dtype(), tensor.shape());
  device_->write(on_host(tensor), {contents.buffer.get()});
  return contents;
}

void State::move(Entry& entry, int64_t capacity) const {
  const DType dtype = entry.port->dtype;
  const AroundAxis around(entry.now.shape, *entry.axis);
  Buffer buffer = device_->allocate(byte_size(dtype, {around.outer, capacity, around.inner}));
  const size_t position_bytes = byte_size(dtype, {around.inner});
  device_->copy({entry.now.buffer.get()}, {buffer.get()},
                {.bytes = around.length * position_bytes,
                 .count = static_cast<size_t>(around.outer),
                 .from_pitch = entry.now.capacity * position_bytes,
                 .to_pitch = capacity * position_bytes});
  entry.now.capacity = capacity;
  entry.now.buffer = std::move(buffer);
  entry.next = {};
}

NamedTensors State::read() const {
  NamedTensors tensors;
  for (const Entry& entry : entries_) {
    if (!entry.has_value) continue;
    const Tensor room =
        device_->download({entry.now.buffer.get()}, {entry.port->dtype, entry.room()});
    tensors.set(entry.port->name, room.view(entry.now.shape, room.strides()).clone());
  }
  return tensors;
}

void State::write(const NamedTensors& tensors) {
  std::vector<Entry> entries = entries_;
  for (const auto& [name, tensor] : tensors) {
    const auto entry =
        std::ranges::find(entries, name, [](const Entry& e) { return e.port->name; });
    if (entry == entries.end()) fail(quote(name), " is not an input that is kept as state");
    entry->now = upload(*entry, tensor);
    entry->has_value = true;
  }
  entries_ = std::move(entries);
}

void State::reset() {
  for (Entry& entry : entries_) {
    entry.has_value = false;
    entry.now = entry.next = {};
  }
}

int64_t State::length() const {
  const auto first =
      std::ranges::find_if(entries_, [](const Entry& e) { return e.axis.has_value(); });
  if (first == entries_.end()) refuse_without_growth();
  return first->has_value ? first->now.shape[*first->axis] : 0;
}

void State::truncate(int64_t length) {
  auto growing = entries_ | std::views::filter([](const Entry& e) { return e.axis.has_value(); });
  if (growing.empty()) refuse_without_growth();
  for (const Entry& entry : growing) {
    const int64_t held = entry.has_value ? entry.now.shape[*entry.axis] : 0;
    if (length < 0 || length > held) {
      fail("the state ", quote(entry.port->name), " of length ", held, " cannot be cut to ",
           length);
    }
  }
  for (Entry& entry : growing) {
    if (entry.has_value) entry.now.shape[*entry.axis] = length;
  }
}

void State::shrink() {
  for (Entry& entry : entries_) {
    if (!entry.has_value || !entry.axis) continue;
    const int64_t enough = capacity_for(entry.now.shape[*entry.axis]);
    if (enough < entry.now.capacity) move(entry, enough);
  }
}

State State::fork() const {
  // No run writes into the buffer of a tensor that does not grow, so both can read it.
  State other = *this;
  for (Entry& entry : other.entries_) {
    if (entry.has_value && entry.axis) move(entry, capacity_for(entry.now.shape[*entry.axis]));
  }
  return other;
}

void State::add_inputs(StateStart& start, Call& call) {
  std::optional<Tensor> stand_in;  // Most have the shape of the one before.
  for (Entry& entry : entries_) {
    const Port& port = *entry.port;
    if (call.has_input(entry.input)) {
      fail("input ", quote(port.name), " is kept as state: set the state to change it");
    }
    if (!entry.has_value) entry.now = {entry.is_fed() ? start.shape_of(port, entry.axis) : Shape()};
    if (!entry.is_fed()) continue;
    if (!stand_in || stand_in->dtype() != port.dtype || stand_in->shape() != entry.now.shape) {
      stand_in = Tensor::share(nullptr, port.dtype, entry.now.shape);
    }
    call.set_input(entry.input, *stand_in);
  }
}

void State::add_outputs(Call& call) const {
  const auto first = std::ssize(call.sizes);
  for (const Entry& entry : entries_) {
    Wanted wanted{.output = entry.output, .state_input = entry.input};
    if (entry.axis && entry.is_fed()) {
      wanted.state_axis = entry.axis;
      const int64_t size = entry.now.capacity + kCapacityBias;
      wanted.capacity_symbol = static_cast<int>(
          std::find(call.sizes.begin() + first, call.sizes.end(), size) - call.sizes.begin());
      if (wanted.capacity_symbol == std::ssize(call.sizes)) call.sizes.push_back(size);
    }
    call.want(wanted);
  }
}

void State::raise_capacities(const Plan& plan, Call& call) const {
  const auto wanted = std::span(call.wanted).last(entries_.size());
  for (size_t number = 0; number < entries_.size(); ++number) {
    if (!plan.states[number].grown_length) continue;
    const int64_t length = Sizes(call.sizes)(*plan.states[number].grown_length);
    int64_t& size = call.sizes[wanted[number].capacity_symbol];
    if (length > size - kCapacityBias) size = capacity_for(length) + kCapacityBias;
  }
}

void State::make_room(const Plan& plan, Call& call) {
  raise_capacities(plan, call);
  const auto wanted = std::span(call.wanted).last(entries_.size());
  // In the order of their addresses, so that the buffers they leave merge into room for the next.
  std::multimap<const void*, std::pair<Entry*, int64_t>> moves;
  for (size_t number = 0; number < entries_.size(); ++number) {
    Entry& entry = entries_[number];
    if (!wanted[number].state_axis) continue;
    const int64_t capacity = call.sizes[wanted[number].capacity_symbol] - kCapacityBias;
    if (capacity != entry.now.capacity) {
      moves.emplace(entry.now.buffer.get(), std::pair(&entry, capacity));
    }
  }
  for (const auto& [entry, capacity] : std::views::values(moves)) move(*entry, capacity);
}

void State::lend(const Plan& plan, Call& call, std::vector<Buffer>& buffers) {
  for (Entry& entry : entries_) {
    // Only now, when a plan has accepted their shape, are the zeros worth their memory.
    if (entry.has_value || !entry.is_fed()) continue;
    entry.now = upload(entry, Tensor::zeros(entry.port->dtype, entry.now.shape));
  }
  make_room(plan, call);
  for (size_t number = 0; number < entries_.size(); ++number) {
    Entry& entry = entries_[number];
    const auto& [slot, grown_length] = plan.states[number];
    buffers[slot] = entry.now.buffer;
    entry.next = entry.now;
    if (grown_length) entry.next.shape[*entry.axis] = Sizes(call.sizes)(*grown_length);
  }
}

Buffer State::replace(size_t number, DType dtype, Shape shape) {
  Entry& entry = entries_[number];
  const auto place = [&] {
    return cat("output ", quote(source_->outputs()[entry.output].name), ", as the next state");
  };
  entry.next = at_place(place, [&] { return allocate(entry, dtype, std::move(shape)); });
  return entry.next.buffer;
}

void State::check(StateStart& start, bool has_empty_output) const {
  for (const Entry& entry : entries_) {
    if (entry.has_value || !entry.is_fed()) continue;
    start.check(*entry.port, entry.axis, entry.now.shape, entry.next.shape, has_empty_output);
  }
}

void State::commit() noexcept {
  for (Entry& entry : entries_) {
    std::swap(entry.now, entry.next);
    entry.next.buffer.reset();
    entry.has_value = true;
  }
}

}  // namespace infer
