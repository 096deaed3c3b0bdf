#include "core/weight.h"

#include <algorithm>

namespace infer {
namespace {

/// Whether the view reads each of `size` elements exactly once.
bool covers(const Strided& view, int64_t size) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] != 1) axes.emplace_back(view.strides[axis], view.shape[axis]);
  }
  std::ranges::sort(axes);
  int64_t covered = 1;
  for (const auto& [stride, length] : axes) {
    if (stride != covered) return false;
    covered *= length;
  }
  return covered == size;
}

}  // namespace

Weight::Weight(const Tensor& values)
    : dtype_(values.dtype()),
      size_(values.size()),
      plain_(values.contiguous().shared_data()),
      lent_(plain_) {}

Weight::Weight(DType dtype, int64_t size, Recipe recipe, int depth)
    : dtype_(dtype), size_(size), depth_(depth), recipe_(std::move(recipe)) {}

Tensor Weight::values() {
  std::shared_ptr<void> data = lent_.lock();
  if (!data && recipe_) lent_ = data = recipe_().contiguous().shared_data();
  return Tensor::share(std::move(data), dtype_, {size_});
}

std::shared_ptr<const WeightForm> Weight::form(const std::string& name, const Strided& view,
                                               const Former& make) {
  for (const Form& known : forms_) {
    if (known.name == name && known.view == view) return known.form;
  }
  auto form = make(values().view(view.shape, view.strides, view.offset));
  forms_.push_back({name, view, form});
  if (form->is_lossless() && covers(view, size_)) {
    recipe_ = [form, view, dtype = dtype_, size = size_] {
      Tensor plain = Tensor::uninitialized(dtype, {size});
      form->restore(plain.view(view.shape, view.strides));
      return plain;
    };
    plain_.reset();
  }
  return form;
}

std::optional<double> Constant::uniform() const {
  const Shape steps = broadcast_strides(view.shape, view.strides);
  if (!is_plain(weight->dtype()) || volume(view.shape) == 0 ||
      std::ranges::count(steps, 0) != std::ssize(steps)) {
    return std::nullopt;
  }
  return values().view({}, {}).cast(DType::F64).values<double>()[0];
}

}  // namespace infer
