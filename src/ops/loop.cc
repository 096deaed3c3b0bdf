#include "ops/loop.h"

#include <algorithm>

#include "core/hash.h"
#include "core/job.h"
#include "core/run.h"
#include "core/source.h"
#include "ops/containers.h"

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

/// Its inputs are those of its body, with the most turns in place of the turn's number. Its results
/// are the items of a sequence, since their types and shapes depend on data.
struct Loop {
  static constexpr std::string_view kName = "Loop";
  static constexpr bool kIsImpure = true;
  auto fields() const { return std::tie(body); }  // Each loop has a body of its own.

  Facts infer(Inputs /*inputs*/) const {
    return {{DType::Sequence, {std::ssize(body->outputs())}}};
  }

  void evaluate(const Evaluation& call) const {
    const int64_t trips = call.inputs[0].values<int64_t>()[0];
    int64_t turn = 0;
    std::vector<Tensor> inputs(call.inputs.begin(), call.inputs.end());
    inputs[0] = Tensor::borrow(&turn, DType::I64, {});
    const std::span<Tensor> carried =
        std::span(inputs).subspan(1, body->outputs().size() - stacked.size());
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
    // With no turn, they still lie in the arena.
    for (const Tensor& last : carried) *item++ = turn == 0 ? last.clone() : last;
    std::ranges::transform(stacks, item, &Stack::whole);
  }

  std::shared_ptr<const Source> body;
  bool is_conditional;
  std::vector<TensorType> stacked;
  std::uint64_t stream;
};

}  // namespace

Values loop(const LoopSpec& spec) {
  Values inputs{spec.trips};
  inputs.insert(inputs.end(), spec.carried.begin(), spec.carried.end());
  std::ranges::copy_if(spec.invariants, std::back_inserter(inputs),
                       [](Value invariant) { return !invariant.constant(); });
  return unpack(wire(
      Loop{std::make_shared<Body>(spec), spec.is_conditional, spec.stacked, spec.stream}, inputs));
}

}  // namespace infer
