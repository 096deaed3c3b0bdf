#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace infer {

struct Node;

/// Appends to its second argument the items that the first one needs.
using Needs = std::function<void(int item, std::vector<int>& needed)>;

/// The items that `roots` need, and the roots, each after all that it needs. Everything that one
/// root needs comes before anything that only later roots need. A cycle is an error that names
/// its items.
std::vector<int> dependency_order(std::span<const int> roots, const Needs& needs,
                                  const std::function<std::string(int)>& name);

/// The same, for nodes of one graph.
std::vector<const Node*> evaluation_order(std::span<const Node* const> roots);

}  // namespace infer
