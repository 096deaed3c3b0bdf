#include "core/weight.h"

#include <algorithm>
#include <utility>

#include "core/convert.h"
#include "core/half_floats.h"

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
                                               DType seen_as, const Former& make) {
  for (const Form& known : forms_) {
    if (known.name == name && known.view == view && known.seen_as == seen_as) return known.form;
  }
  auto form = make(values().view(view.shape, view.strides, view.offset));
  forms_.push_back({name, view, seen_as, form});
  if (form->is_lossless() && seen_as == dtype_ && covers(view, size_)) {
    replace_with([form, view, dtype = dtype_, size = size_] {
      Tensor plain = Tensor::uninitialized(dtype, {size});
      form->restore(plain.view(view.shape, view.strides));
      return plain;
    });
  }
  return form;
}

void Weight::replace_with(Recipe recipe) {
  recipe_ = std::move(recipe);
  plain_.reset();
  if (tell_) std::exchange(tell_, nullptr)(recipe_);
}

Constant Constant::of(const Tensor& values) {
  if (values.size() > 1 && std::ranges::count(values.strides(), 0) == values.rank()) {
    return {std::make_shared<Weight>(values.view({}, {})),
            {values.shape(), values.strides()},
            values.dtype()};
  }
  Tensor stored = values.contiguous();
  if (values.dtype() == DType::F32 && is_worth_narrowing(values.shape())) {
    stored = narrowed_exactly(stored).value_or(stored);
  }
  return {std::make_shared<Weight>(stored),
          {values.shape(), row_major_strides(values.shape())},
          values.dtype()};
}

std::optional<double> Constant::uniform() const {
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] == 0 || (view.shape[axis] > 1 && view.strides[axis] != 0)) return {};
  }
  if (!is_plain(weight->dtype())) return {};
  double number = 0;
  convert(weight->values().view({}, {}, view.offset), Tensor::borrow(&number, DType::F64, {}));
  return number;
}

void hold_parts_in(const Constant& whole, std::vector<Constant> parts, int axis) {
  whole.weight->when_replaced(
      [all = whole.view, parts = std::move(parts), axis](const Weight::Recipe& values) {
        int64_t end = 0;
        for (const auto& [weight, view, seen_as] : parts) {
          const int64_t start = std::exchange(end, end + view.shape[axis]);
          if (!covers(view, weight->size())) continue;
          weight->replace_with([=, own = view, size = weight->size()] {
            const Tensor joined = values().view(all.shape, all.strides, all.offset);
            Tensor plain = Tensor::uninitialized(joined.dtype(), {size});
            plain.view(own.shape, own.strides).assign(joined.slice(axis, start, own.shape[axis]));
            return plain;
          });
        }
      });
}

}  // namespace infer
