#pragma once

#include <bit>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>

#include "core/layout.h"
#include "core/permutation.h"
#include "core/value.h"

namespace infer {

class AxisChange;

/// For each input of an operator, its axis that runs along some axis of the result. Each position
/// of the result's axis needs only the same position of those, and all of the other inputs.
using AxisLinks = std::vector<std::optional<int>>;

/// The links of inputs whose axes line up with the result's, and broadcast along it.
std::optional<AxisLinks> lined_up(Inputs inputs, int axis);

/// One call of a reference evaluation. All tensors are contiguous, and some output is not empty.
struct Evaluation {
  std::span<const Tensor> inputs;
  std::span<const Tensor> outputs;
  const Sizes& sizes;
};

/// One node, on the way back from a gradient of its first output to that of an input.
struct Backward {
  Value input() const { return inputs[index]; }

  Inputs inputs;
  int index;  ///< Of the input whose gradient is wanted. It holds floats, and is not empty.
  Value result;
  Value gradient;  ///< Of the result, whose type and shape it has.
};

/// An operator: an immutable value that can be compared and hashed, and that knows no device.
///
/// Any struct converts to one if it has:
///
///     static constexpr std::string_view kName;
///     Facts infer(Inputs) const;        // checks the inputs, and describes the outputs
///     auto fields() const;              // `std::tie` of all its members, if it has any
///
/// and one of three ways to be computed:
///
///     void evaluate(const Evaluation&) const;            // a primitive
///     std::optional<Layout> view(const Layout&) const;   // a view of its one input
///     Values decompose(Inputs) const;                    // a composite
///
/// It may also have:
///
///     std::string_view name() const;    // when `kName` is too general
///     Dim flops(Inputs, const Facts& outputs) const;
///     bool moves(int input) const;      // the input's elements are copied, never computed on
///     Value gradient(const Backward&) const;    // a composite needs none
///     static constexpr bool kIsImpure = true;   // it needs the run in progress
///
/// The optimizer can rearrange and cut the operands of one that says how it treats their axes:
///
///     static constexpr bool kIsPointwise = true;   // each position on its own
///     static constexpr bool kIsLinewise = true;    // each line along its member `axis` on its own
///     std::optional<Op> changed(const AxisChange&) const;        // or else, either or both
///     std::optional<AxisLinks> along(Inputs, int axis) const;
class Op {
 public:
  template <class T>
    requires requires { T::kName; }
  Op(T op)
      : self_(std::make_shared<Holder<T>>(std::move(op))) {}  // NOLINT(google-explicit-constructor)

  template <class T>
  const T* as() const {
    return self_->type == &T::kName ? &static_cast<const Holder<T>&>(*self_).op : nullptr;
  }
  /// The same for all operators of one struct: the address of its `kName`.
  const std::string_view* type() const { return self_->type; }
  std::string_view name() const { return self_->name(); }

  Facts infer(Inputs inputs) const { return self_->infer(inputs); }

  bool is_view() const { return self_->is_view; }
  bool is_composite() const { return self_->is_composite; }
  /// Whether it must be computed on each call, and never while a plan is built or bound.
  bool is_impure() const { return self_->is_impure; }
  void evaluate(const Evaluation& evaluation) const { self_->evaluate(evaluation); }
  /// Nothing, if the input must be made contiguous first.
  std::optional<Layout> view(const Layout& input) const { return self_->view(input); }
  Values decompose(Inputs inputs) const { return self_->decompose(inputs); }

  /// Null if it has no rule for that input.
  Value gradient(const Backward& back) const { return self_->gradient(back); }

  Dim flops(Inputs inputs, const Facts& outputs) const { return self_->flops(inputs, outputs); }
  /// The operator that does the same when all its inputs and outputs undergo the change.
  std::optional<Op> changed(const AxisChange& change) const;
  /// Nothing, unless it computes each position of this axis of its result on its own.
  std::optional<AxisLinks> along(Inputs inputs, int axis) const;
  bool moves(int input) const { return self_->moves(input); }

  /// Every setting, flattened to integers. It is all that comparing and hashing look at.
  const Dims& fields() const { return self_->fields; }
  /// Whether a setting is, or once was, a formula, which lives only as long as its graph.
  bool mentions_symbols() const;
  size_t hash() const;
  bool operator==(const Op& other) const {
    return type() == other.type() && fields() == other.fields();
  }

 private:
  struct Interface {
    virtual ~Interface() = default;
    virtual std::string_view name() const = 0;
    virtual Facts infer(Inputs inputs) const = 0;
    virtual void evaluate(const Evaluation& evaluation) const = 0;
    virtual std::optional<Layout> view(const Layout& input) const = 0;
    virtual Values decompose(Inputs inputs) const = 0;
    virtual Value gradient(const Backward& back) const = 0;
    virtual Dim flops(Inputs inputs, const Facts& outputs) const = 0;
    virtual std::optional<Op> changed(const AxisChange& change) const = 0;
    virtual std::optional<AxisLinks> along(Inputs inputs, int axis) const = 0;
    virtual std::optional<Op> with_line_axis(int axis) const = 0;
    virtual bool moves(int input) const = 0;

    const std::string_view* type = nullptr;
    bool is_view = false;
    bool is_composite = false;
    bool is_impure = false;
    bool is_pointwise = false;
    std::optional<int> line_axis;
    Dims fields;
  };

  template <class T>
  struct Holder;

  std::shared_ptr<const Interface> self_;
};

template <class T>
void flatten_fields(const T& field, Dims& flat) {
  if constexpr (std::is_same_v<T, Dim>) {
    flat.push_back(field);
  } else if constexpr (std::is_floating_point_v<T>) {
    flat.push_back(std::bit_cast<int64_t>(static_cast<double>(field)));
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    flat.push_back(static_cast<int64_t>(field));
  } else if constexpr (requires { field.fields(); }) {
    if constexpr (std::is_same_v<T, Op>) flat.push_back(std::bit_cast<int64_t>(field.type()));
    flatten_fields(field.fields(), flat);
  } else if constexpr (requires { field.size(); }) {
    flat.push_back(std::ssize(field));
    for (const auto& element : field) flatten_fields(element, flat);
  } else if constexpr (requires { field.has_value(); }) {
    flat.push_back(field.has_value());
    if (field) flatten_fields(*field, flat);
  } else if constexpr (requires { field.get(); }) {
    flat.push_back(std::bit_cast<int64_t>(field.get()));
  } else if constexpr (!std::is_empty_v<T>) {
    std::apply([&](const auto&... parts) { (flatten_fields(parts, flat), ...); }, field);
  }
}

template <class T>
struct Op::Holder final : Interface {
  static constexpr bool kIsView = requires { &T::view; };
  static constexpr bool kIsComposite = requires { &T::decompose; };
  static constexpr bool kIsLinewise = requires { T::kIsLinewise; };

  explicit Holder(T value) : op(std::move(value)) {
    type = &T::kName;
    is_view = kIsView;
    is_composite = kIsComposite;
    is_impure = requires { T::kIsImpure; };
    is_pointwise = requires { T::kIsPointwise; };
    if constexpr (kIsLinewise) line_axis = op.axis;
    flatten_fields(op, fields);
  }

  std::string_view name() const override {
    if constexpr (requires { &T::name; }) return op.name();
    return T::kName;
  }
  Facts infer(Inputs inputs) const override { return op.infer(inputs); }
  void evaluate([[maybe_unused]] const Evaluation& evaluation) const override {
    if constexpr (!kIsView && !kIsComposite) op.evaluate(evaluation);
  }
  std::optional<Layout> view([[maybe_unused]] const Layout& input) const override {
    if constexpr (kIsView) return op.view(input);
    return std::nullopt;
  }
  Values decompose([[maybe_unused]] Inputs inputs) const override {
    if constexpr (kIsComposite) return op.decompose(inputs);
    return {};
  }
  Value gradient([[maybe_unused]] const Backward& back) const override {
    if constexpr (requires { &T::gradient; }) return op.gradient(back);
    return {};
  }
  Dim flops([[maybe_unused]] Inputs inputs, [[maybe_unused]] const Facts& outputs) const override {
    if constexpr (requires { &T::flops; }) return op.flops(inputs, outputs);
    return 0;
  }
  std::optional<Op> changed([[maybe_unused]] const AxisChange& change) const override {
    if constexpr (requires { &T::changed; }) return op.changed(change);
    return std::nullopt;
  }
  std::optional<AxisLinks> along([[maybe_unused]] Inputs inputs,
                                 [[maybe_unused]] int axis) const override {
    if constexpr (requires { &T::along; }) return op.along(inputs, axis);
    return std::nullopt;
  }
  std::optional<Op> with_line_axis([[maybe_unused]] int axis) const override {
    if constexpr (kIsLinewise) {
      T moved = op;
      moved.axis = axis;
      return moved;
    }
    return std::nullopt;
  }
  bool moves([[maybe_unused]] int input) const override {
    if constexpr (requires { &T::moves; }) return op.moves(input);
    return kIsView;
  }

  T op;
};

}  // namespace infer
