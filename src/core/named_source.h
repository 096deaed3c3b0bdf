#pragma once

#include "core/source.h"

namespace infer {

using Names = std::vector<std::string>;

/// A source of which any tensor can be read or fed by its name, be it a port or not.
class NamedSource : public Source {
 public:
  /// Each comes after those that it is computed from.
  virtual Names tensor_names() const = 0;
  /// The inputs and the `given` tensors that are read on the way to those `wanted`.
  virtual Names needs(const Names& given, const Names& wanted) const = 0;
  /// Wires only what lies between the tensors. An input that is not given takes its default.
  /// `names`, unless it is null, is filled as by `build_named`.
  virtual Values build_between(Graph& graph, const NamedValues& given, const Names& wanted,
                               NamedValues* names) const = 0;

  /// Throws unless it has a tensor of each name, and suggests similar ones.
  void require_tensors(const Names& names) const;
};

Names names_of(const NamedValues& values);

}  // namespace infer
