#pragma once

#include <variant>

#include "core/named_source.h"
#include "infer/lazy.h"

namespace infer {

/// One node of the description behind a `Lazy`. An input is a `Port`.
struct Lazy::Impl {
  struct Data {
    Tensor values;
    bool is_weak;  ///< Whether its type gives way to that of other operands.
  };
  struct Function {
    std::string_view name;
    std::function<Value(Inputs)> wire;
  };
  /// The operands are the values of these tensors of the model.
  struct ModelCall {
    Model model;
    Names given;
  };
  /// The operands are a value, its weights, and then those that it is differentiated by.
  struct Gradients {
    static constexpr size_t kFirstWatched = 2;
  };
  /// One tensor of a `ModelCall`, or one of the `Gradients` by its number, which is the operand.
  struct Result {
    std::string name;
  };
  using Work = std::variant<Port, Data, Function, ModelCall, Gradients, Result>;

  Impl(Work own_work, std::vector<Lazy> own_operands)
      : work(std::move(own_work)), operands(std::move(own_operands)) {}
  ~Impl();

  template <class T>
  const T* as() const {
    return std::get_if<T>(&work);
  }

  Work work;
  mutable std::vector<Lazy> operands;  ///< Only the destructor changes them.
};

using Term = Lazy::Impl;

Lazy make_term(Term::Work work, std::vector<Lazy> operands = {});
/// Unlike `call`, it takes any tensors, and adds no inputs. Its results are read with `result_of`.
Lazy call_with(const Model& model, const LazyOutputs& given);
Lazy result_of(const Lazy& several, std::string name);
std::vector<Lazy> weighted_gradients(const Lazy& of, const Lazy& weights,
                                     const std::vector<Lazy>& with_respect_to);

const NamedSource& named_source(const Model& model);
/// Null if there is none of this name.
const Port* find_port(const std::vector<Port>& ports, std::string_view name);

}  // namespace infer
