#include "ops/loop.h"

#include <algorithm>

#include "core/hash.h"
#include "core/job.h"
#include "core/run.h"
#include "ops/containers.h"
#include "ops/views.h"

namespace infer {
namespace {

/// Its inputs are the turn's number, the carried values, and the invariants that are not constants.
class Body final : public Source {
 public:
  explicit Body(const LoopSpec& spec)
      : wire_(spec.body),
        carried_(spec.carried.size()),
        inputs_{{"turn"}},
        outputs_(spec.carried.size() + spec.stacked.size()) {
    for (size_t index = 0; index < carried_; ++index) inputs_.push_back({cat("carried ", index)});
    for (const Value& invariant : spec.invariants) {
      if (!constants_.emplace_back(invariant.constant())) {
        inputs_.push_back({invariant.node().name});
      }
    }
  }

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return outputs_; }
  const Metadata& metadata() const override { return metadata_; }

  Values build(Graph& graph, Inputs inputs, std::span<const int> /*wanted*/) const override {
    size_t next = 1 + carried_;
    Values invariants;
    for (const auto& constant : constants_) {
      invariants.push_back(constant ? graph.add_constant(*constant) : inputs[next++]);
    }
    Values results = wire_({inputs[0], inputs.subspan(1, carried_), invariants});
    if (results.size() != outputs_.size()) {
      fail("the body has ", results.size(), " outputs, but ", outputs_.size(), " are needed");
    }
    return results;
  }

 private:
  std::function<Values(const Turn&)> wire_;
  size_t carried_;
  std::vector<std::optional<Constant>> constants_;  // One for each invariant.
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Metadata metadata_;
};

/// Tensors of one type and shape, along a new first axis whose room doubles when it runs out.
class Stack {
 public:
  Stack(TensorType empty, int64_t room) : type_(std::move(empty)), first_room_(room) {}

  void push(const Tensor& row) {
    if (count_ == 0) {
      type_ = {row.dtype(), row.shape()};
      rows_ = Tensor::uninitialized(row.dtype(), {first_room_, row.size()});
    } else if (row.dtype() != type_.dtype || row.shape() != type_.shape) {
      fail("a result was ", type_.dtype, " ", type_.shape, " and is now ", row.dtype(), " ",
           row.shape(), ", so they cannot be stacked");
    }
    if (count_ == rows_.shape()[0]) rows_ = rows_.resized(0, 2 * count_);
    auto* const place = static_cast<std::byte*>(rows_.mutable_data()) + count_++ * row.byte_size();
    copy_elements(row.dtype(), row.size(), place, 1, row.data(), 1);
  }

  Tensor whole() const {
    Shape shape = type_.shape;
    shape.insert(shape.begin(), count_);
    return Tensor::share(rows_.shared_data(), type_.dtype, std::move(shape));
  }

 private:
  TensorType type_;
  int64_t first_room_;
  Tensor rows_;
  int64_t count_ = 0;
};

bool is_true(const Tensor& condition) {
  if (condition.dtype() != DType::Bool || condition.size() != 1) {
    fail("the condition must be one bool, not ", condition.dtype(), " ", condition.shape());
  }
  return condition.values<bool>()[0];
}

/// A body whose carried values have their axes in other orders at both ends of a turn.
class ReorderedBody final : public Source {
 public:
  ReorderedBody(std::shared_ptr<const Source> body, CarriedOrders orders)
      : body_(std::move(body)), orders_(std::move(orders)) {}

  const std::vector<Port>& inputs() const override { return body_->inputs(); }
  const std::vector<Port>& outputs() const override { return body_->outputs(); }
  const Metadata& metadata() const override { return body_->metadata(); }

  Values build(Graph& graph, Inputs held, std::span<const int> wanted) const override {
    Values inputs(held.begin(), held.end());
    for (size_t index = 0; index < orders_.size(); ++index) {
      Value& x = inputs[1 + index];
      if (const auto order = held_order(orders_, index, x.rank())) {
        x = transpose(x, order->inverse());
      }
    }
    Values results = body_->build(graph, inputs, wanted);
    for (size_t index = 0; index < orders_.size(); ++index) {
      Value& y = results[index];
      if (const auto order = held_order(orders_, index, y.rank())) y = transpose(y, *order);
    }
    return results;
  }

 private:
  std::shared_ptr<const Source> body_;
  CarriedOrders orders_;
};

}  // namespace

std::optional<Permutation> held_order(const CarriedOrders& orders, size_t index, int rank) {
  const bool applies = index < orders.size() && orders[index] && orders[index]->rank() == rank;
  return applies ? orders[index] : std::nullopt;
}

void Loop::evaluate(const Evaluation& call) const {
  const int64_t trips = call.inputs[0].values<int64_t>()[0];
  int64_t turn = 0;
  std::vector<Tensor> inputs(call.inputs.begin(), call.inputs.end());
  inputs[0] = Tensor::borrow(&turn, DType::I64, {});
  const std::span<Tensor> carried = std::span(inputs).subspan(1, carried_count());
  std::vector<Stack> stacks;
  for (const TensorType& type : stacked) stacks.emplace_back(type, is_conditional ? 1 : trips);
  std::vector<Tensor> results;
  for (; turn < trips && (!is_conditional || is_true(carried[0])); ++turn) {
    poll_cancellation();
    at_place([&] { return cat("turn ", turn); },
             [&] {
               Job::run().run_body(body, random_bits(stream, turn), inputs, results);
               for (size_t index = 0; index < stacks.size(); ++index) {
                 stacks[index].push(results[carried.size() + index]);
               }
             });
    std::move(results.begin(), results.begin() + std::ssize(carried), carried.begin());
  }
  auto item = call.outputs[0].mutable_items().begin();
  for (size_t index = 0; index < carried.size(); ++index, ++item) {
    // With no turn, they still lie in the arena.
    *item = turn == 0 ? carried[index].clone() : carried[index];
    if (const auto order = held_order(orders, index, item->rank())) {
      *item = transposed(*item, order->inverse());
    }
  }
  std::ranges::transform(stacks, item, &Stack::whole);
}

Loop Loop::reordered(const CarriedOrders& new_orders) const {
  return {std::make_shared<ReorderedBody>(body, new_orders), is_conditional, stacked, stream,
          new_orders};
}

Values loop(const LoopSpec& spec) {
  Values inputs{spec.trips};
  inputs.insert(inputs.end(), spec.carried.begin(), spec.carried.end());
  std::ranges::copy_if(spec.invariants, std::back_inserter(inputs),
                       [](Value invariant) { return !invariant.constant(); });
  return unpack(wire(
      Loop{std::make_shared<Body>(spec), spec.is_conditional, spec.stacked, spec.stream}, inputs));
}

}  // namespace infer
