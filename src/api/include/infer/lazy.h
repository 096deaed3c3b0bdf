#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "infer/model.h"
#include "infer/tensor.h"

namespace infer {

/// A tensor that is described, and not yet computed. It is immutable, and copies share it.
///
/// Operands broadcast as in NumPy, and negative axes count from the end. Types and shapes are
/// checked only when a result is computed.
class Lazy {
 public:
  /// An input of the model that `make_model` will make. Inputs of one name are one.
  static Lazy input(Port port);
  /// Numbers that take the type of the floats that they are combined with.
  static Lazy numbers(const Tensor& values);

  // NOLINTBEGIN(google-explicit-constructor)
  /// A copy of the tensor.
  Lazy(const Tensor& values);
  Lazy(double number) : Lazy(numbers(Tensor::scalar(number))) {}
  template <std::integral T>
  Lazy(T number) : Lazy(numbers(Tensor::scalar(number))) {}
  // NOLINTEND(google-explicit-constructor)

  friend Lazy operator-(const Lazy& x) { return apply("Neg", {x}); }
  friend Lazy operator+(const Lazy& a, const Lazy& b) { return apply("Add", {a, b}); }
  friend Lazy operator-(const Lazy& a, const Lazy& b) { return apply("Sub", {a, b}); }
  friend Lazy operator*(const Lazy& a, const Lazy& b) { return apply("Mul", {a, b}); }
  /// The quotient of integers is a float.
  friend Lazy operator/(const Lazy& a, const Lazy& b) { return apply("Div", {a, b}); }
  friend Lazy operator<(const Lazy& a, const Lazy& b) { return apply("Less", {a, b}); }
  friend Lazy operator<=(const Lazy& a, const Lazy& b) { return apply("LessOrEqual", {a, b}); }
  friend Lazy operator>(const Lazy& a, const Lazy& b) { return b < a; }
  friend Lazy operator>=(const Lazy& a, const Lazy& b) { return b <= a; }
  Lazy equal(const Lazy& other) const { return apply("Equal", {*this, other}); }
  Lazy minimum(const Lazy& other) const { return apply("Min", {*this, other}); }
  Lazy maximum(const Lazy& other) const { return apply("Max", {*this, other}); }
  Lazy pow(const Lazy& exponent) const { return apply("Pow", {*this, exponent}); }
  Lazy abs() const { return apply("Abs", {*this}); }
  Lazy sqrt() const { return apply("Sqrt", {*this}); }
  Lazy exp() const { return apply("Exp", {*this}); }
  Lazy log() const { return apply("Log", {*this}); }
  Lazy tanh() const { return apply("Tanh", {*this}); }
  Lazy sigmoid() const { return apply("Sigmoid", {*this}); }
  /// `a` where this is not zero, and `b` elsewhere.
  Lazy where(const Lazy& a, const Lazy& b) const;
  Lazy cast(DType dtype) const;
  Lazy matmul(const Lazy& right) const;

  // No axes means all of them. Those that are kept get the size 1.
  Lazy sum(const std::vector<int>& axes = {}, bool keeps_axes = false) const;
  Lazy mean(const std::vector<int>& axes = {}, bool keeps_axes = false) const;
  Lazy min(const std::vector<int>& axes = {}, bool keeps_axes = false) const;
  Lazy max(const std::vector<int>& axes = {}, bool keeps_axes = false) const;
  Lazy argmax(int axis) const;
  Lazy softmax(int axis) const;

  /// One size may be -1, for what is left.
  Lazy reshape(const Shape& shape) const;
  /// Adds an axis of size 1.
  Lazy unsqueeze(int axis) const;
  Lazy transpose(const std::vector<int>& order) const;
  /// The bounds are as in Python: a negative one counts from the end, and both are clamped.
  Lazy slice(int axis, std::int64_t start, std::int64_t stop) const;
  /// Looks up positions of an axis, whose place the axes of `indices` take.
  Lazy take(const Lazy& indices, int axis) const;
  /// Interpolates an axis linearly, with antialiasing.
  Lazy resize(int axis, std::int64_t length) const;
  static Lazy concat(const std::vector<Lazy>& parts, int axis);

  /// Computes it, anew on each call. It may not depend on an input.
  Tensor evaluate() const;

  /// Opaque to users.
  struct Impl;
  explicit Lazy(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const std::shared_ptr<const Impl>& impl() const { return impl_; }

 private:
  static Lazy apply(std::string_view function, const std::vector<Lazy>& operands);

  std::shared_ptr<const Impl> impl_;
};

using LazyPorts = std::map<std::string, Lazy>;
using LazyOutputs = std::vector<std::pair<std::string, Lazy>>;

/// The outputs of a model on these inputs. Any other input of the model stays an input.
LazyPorts call(const Model& model, const LazyPorts& inputs = {});
/// The gradients of the sum of `of`, with respect to values that it was made from.
std::vector<Lazy> gradient(const Lazy& of, const std::vector<Lazy>& with_respect_to);

/// A model with these outputs, and the inputs that they were made from.
Model make_model(const LazyOutputs& outputs);
/// Computes several values in one run.
NamedTensors evaluate(const LazyOutputs& outputs);

}  // namespace infer
