#pragma once

#include <functional>

#include "core/source.h"

namespace infer {

/// One turn of a loop, in the graph of its body.
struct Turn {
  Value number;  ///< An int64 scalar that counts from zero.
  Inputs carried;
  Inputs invariants;
};

struct LoopSpec {
  Value trips;  ///< An int64 scalar: the most turns.
  /// What each turn hands to the next. Types and shapes may change on the way.
  Values carried = {};
  /// What every turn reads. Constants stay constants in the body, and so are packed only once.
  Values invariants = {};
  /// Whether the first carried value is a bool that ends the loop when it is false.
  bool is_conditional = false;
  /// For each result that is stacked along a new first axis: what it is, if there is no turn.
  std::vector<TensorType> stacked = {};
  /// Sets the random numbers of this loop's body apart from those of other loops.
  std::uint64_t stream = 0;
  /// Wires the next carried values, and then the results to stack. It is called during runs, for
  /// each plan that the body needs, so it may hold no value and no symbol of the outer graph.
  std::function<Values(const Turn&)> body = {};
};

/// For each carried value, the order that its axes are held in from turn to turn, if not their own.
using CarriedOrders = std::vector<std::optional<Permutation>>;

/// A value may change its rank on the way. An order applies whenever it has that order's rank.
std::optional<Permutation> held_order(const CarriedOrders& orders, size_t index, int rank);

/// Its inputs are those of its body, with the most turns in place of the turn's number. Its results
/// are the items of a sequence, since their types and shapes depend on data.
struct Loop {
  static constexpr std::string_view kName = "Loop";
  static constexpr bool kIsImpure = true;
  auto fields() const { return std::tie(body); }  // Each loop has a body of its own.
  Facts infer(Inputs /*inputs*/) const {
    return {{DType::Sequence, {std::ssize(body->outputs())}}};
  }
  void evaluate(const Evaluation& call) const;

  size_t carried_count() const { return body->outputs().size() - stacked.size(); }
  /// The loop that takes its carried values in these orders, and keeps them so. Its results are
  /// the same. This one must have no orders.
  Loop reordered(const CarriedOrders& new_orders) const;

  std::shared_ptr<const Source> body;
  bool is_conditional;
  std::vector<TensorType> stacked;
  std::uint64_t stream;
  CarriedOrders orders = {};
};

/// The last carried values, and then the stacks.
Values loop(const LoopSpec& spec);

}  // namespace infer
