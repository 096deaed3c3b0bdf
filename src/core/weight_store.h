#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/op.h"
#include "core/weight.h"

namespace infer {

/// The constants of one model. Equal ones are held once, and what is folded from them is folded
/// once, so every plan finds the same weights and shares their packed forms.
class WeightStore {
 public:
  /// Takes the tensor as its own: no one may write to it afterwards.
  Constant add(const Tensor& values) { return add(Constant::of(values)); }
  Constant add(Constant constant);

  /// The outputs of `op` on constant inputs. Large ones are computed only when they are needed, so
  /// the steps of a chain are never all in memory.
  std::vector<Constant> fold(const Op& op, Inputs inputs, const Facts& outputs);

  /// Forgets the weights that nothing else refers to.
  void drop_unused();
  std::unordered_set<const Weight*> weights() const;
  /// How many forms the weights have been put into.
  int64_t form_count() const;

 private:
  struct Fold {
    Op op;
    std::vector<Constant> inputs;
    std::vector<Constant> outputs;
  };

  std::unordered_multimap<size_t, std::shared_ptr<Weight>> by_content_;
  std::unordered_multimap<size_t, Fold> folds_;
};

}  // namespace infer
