#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/strided.h"

namespace infer {

/// A weight in the shape that some kernel wants: packed, narrowed, or copied to a device.
class WeightForm {
 public:
  virtual ~WeightForm() = default;

  /// A form that can give back the exact values replaces them. Any other is a cache beside them.
  virtual bool is_lossless() const { return false; }
  /// Writes the values that this form was made from into a strided tensor of their shape.
  virtual void restore(const Tensor& /*values*/) const {}
};

/// The elements of a constant, held once for all plans and contexts. Only the thread that is
/// building a plan may use it.
class Weight {
 public:
  using Recipe = std::function<Tensor()>;
  using Former = std::function<std::shared_ptr<const WeightForm>(const Tensor&)>;

  explicit Weight(const Tensor& values);
  /// A weight that is computed from others when it is needed, `depth` recipes away from stored
  /// ones.
  Weight(DType dtype, int64_t size, Recipe recipe, int depth);

  DType dtype() const { return dtype_; }
  int64_t size() const { return size_; }
  int depth() const { return depth_; }

  /// The elements, as a vector.
  Tensor values();
  /// The form of this name for one view and type of the elements, made by `make` the first time.
  std::shared_ptr<const WeightForm> form(const std::string& name, const Strided& view,
                                         DType seen_as, const Former& make);
  size_t form_count() const { return forms_.size(); }

  /// Lets go of the plain values, which the recipe can give back.
  void replace_with(Recipe recipe);
  /// Whom to tell of the next such recipe.
  void when_replaced(std::function<void(const Recipe&)> tell) { tell_ = std::move(tell); }

 private:
  struct Form {
    std::string name;
    Strided view;
    DType seen_as;
    std::shared_ptr<const WeightForm> form;
  };

  DType dtype_;
  int64_t size_;
  int depth_ = 0;
  std::shared_ptr<void> plain_;  // Null once the values can be had from `recipe_`.
  std::weak_ptr<void> lent_;     // Plain values that someone still holds.
  Recipe recipe_;
  std::function<void(const Recipe&)> tell_;
  std::vector<Form> forms_;
};

/// A value known while building: a view of a weight. Transposing, slicing or broadcasting a
/// constant therefore copies nothing.
struct Constant {
  /// Takes the tensor as its own. A float32 matrix is stored in 16 bits if that loses nothing.
  static Constant of(const Tensor& values);

  std::shared_ptr<Weight> weight;
  Strided view;
  DType dtype = DType::F32;  ///< The weight's own, or float32 for a weight of 16-bit floats.

  /// A strided tensor.
  Tensor values() const {
    return widened(weight->values().view(view.shape, view.strides, view.offset));
  }
  /// The same numbers, in the type that they are stored in.
  Constant as_stored() const { return {weight, view, weight->dtype()}; }
  /// The one value that every element has, if the view reads a single number.
  std::optional<double> uniform() const;

  /// `Form(values, arguments...)`, shared by all who ask under this name.
  template <class Form, class... Arguments>
  std::shared_ptr<const Form> form(const std::string& name, const Arguments&... arguments) const {
    const auto make = [&](const Tensor& stored) {
      return std::make_shared<const Form>(widened(stored), arguments...);
    };
    return std::static_pointer_cast<const Form>(weight->form(name, view, dtype, make));
  }

  bool operator==(const Constant&) const = default;

 private:
  Tensor widened(const Tensor& stored) const {
    return stored.dtype() == dtype ? stored : stored.cast(dtype);
  }
};

/// Notes that `whole` is the parts side by side on an axis. Once a lossless form has replaced its
/// values, it replaces theirs too.
void hold_parts_in(const Constant& whole, std::vector<Constant> parts, int axis);

}  // namespace infer
