#include "loaders/onnx/ml/forest_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace infer::onnx {
namespace {

using Branch = Forest::Branch;

/// In the order of TreeEnsemble's codes.
enum class Mode : std::uint8_t { AtMost, Less, AtLeast, Greater, Equal, NotEqual, Member, Leaf };

Mode mode_named(std::string_view name) {
  constexpr std::array<std::string_view, 8> kNames{
      "BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "", "LEAF"};
  const auto* const found = std::ranges::find(kNames, name);
  if (name.empty() || found == kNames.end()) fail("a node has the unknown mode ", quote(name));
  return static_cast<Mode>(found - kNames.begin());
}

/// One interior node, as ONNX has it.
struct Test {
  Mode mode;
  int64_t feature;
  std::span<const double> values;  ///< One, unless it tests for membership.
  bool nan_is_true;
  Branch if_true;
  Branch if_false;
};

Branch append(Forest& forest, const Forest::Split& split) {
  if (forest.splits.size() >= std::numeric_limits<Branch>::max() / 4) fail("it has too many nodes");
  forest.splits.push_back(split);
  return static_cast<Branch>(forest.splits.size() - 1);
}

/// A binary search among sorted numbers, of which there is at least one. A NaN always goes below.
Branch search(Forest& forest, const Test& test, std::span<const double> members) {
  const auto feature = static_cast<std::int32_t>(test.feature);
  const size_t middle = members.size() / 2;
  const auto side = [&](std::span<const double> part) {
    return part.empty() ? test.if_false : search(forest, test, part);
  };
  const Branch from_it_up = append(forest, {members[middle], feature, test.if_true,
                                            side(members.subspan(middle + 1)), false, false});
  return append(forest,
                {members[middle], feature, side(members.first(middle)), from_it_up, true, false});
}

/// The split that stands for a test. It may lead to further ones, which are appended.
Forest::Split split_for(Forest& forest, Test test) {
  if (!std::in_range<std::int32_t>(test.feature) || test.feature < 0) {
    fail("a node reads feature ", test.feature);
  }
  const auto feature = static_cast<std::int32_t>(test.feature);
  if (test.mode < Mode::Equal && !std::isnan(test.values[0])) {
    const bool true_is_above = test.mode == Mode::AtLeast || test.mode == Mode::Greater;
    return {test.values[0],
            feature,
            true_is_above ? test.if_false : test.if_true,
            true_is_above ? test.if_true : test.if_false,
            test.mode == Mode::Less || test.mode == Mode::AtLeast,
            test.nan_is_true == true_is_above};
  }
  const Branch if_nan =
      test.nan_is_true || test.mode == Mode::NotEqual ? test.if_true : test.if_false;
  if (test.mode == Mode::NotEqual) std::swap(test.if_true, test.if_false);
  std::vector<double> members(test.values.begin(), test.values.end());
  std::erase_if(members, [](double member) { return std::isnan(member); });
  std::ranges::sort(members);
  const Branch if_number = members.empty() ? test.if_false : search(forest, test, members);
  return {std::numeric_limits<double>::infinity(), feature, if_number, if_nan, false, true};
}

std::vector<double> numbers_of(const Importer& in, std::string_view name) {
  const Value tensor = in.tensor(name);
  if (!tensor) return {};
  const Tensor wide = tensor.constant()->values().cast(DType::F64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

void require_length(std::string_view name, size_t length, size_t expected) {
  if (length != expected) fail(quote(name), " has ", length, " values, but needs ", expected);
}

std::span<const int64_t> integers(const Importer& in, std::string_view name, size_t count) {
  const std::span<const int64_t> values = in.list<int64_t>(name);
  require_length(name, values.size(), count);
  return values;
}

/// For each of `count` nodes, whether a NaN takes its true branch.
std::vector<bool> nan_routes(const Importer& in, size_t count) {
  constexpr std::string_view kName = "nodes_missing_value_tracks_true";
  if (in.list<int64_t>(kName).empty()) return std::vector<bool>(count);
  const std::span<const int64_t> flags = integers(in, kName, count);
  return {flags.begin(), flags.end()};
}

/// Finds the branch that a tree's number and a node's number name.
class Directory {
 public:
  struct Entry {
    std::pair<int64_t, int64_t> name;
    Branch branch;
    std::int32_t position;  ///< In the file's lists.
  };

  explicit Directory(std::vector<Entry> entries) : entries_(std::move(entries)) {
    if (!std::ranges::is_sorted(entries_, {}, &Entry::name)) {
      std::ranges::sort(entries_, {}, &Entry::name);
    }
    const auto twin = std::ranges::adjacent_find(entries_, {}, &Entry::name);
    if (twin != entries_.end()) {
      fail("tree ", twin->name.first, " has two nodes numbered ", twin->name.second);
    }
  }

  Branch find(int64_t tree, int64_t node) {
    // Nodes are nearly always numbered in a row, and asked for tree by tree.
    size_t at =
        last_ + (static_cast<size_t>(node) - static_cast<size_t>(entries_[last_].name.second));
    const std::pair name(tree, node);
    if (at >= entries_.size() || entries_[at].name != name) {
      at = std::ranges::lower_bound(entries_, name, {}, &Entry::name) - entries_.begin();
      if (at == entries_.size() || entries_[at].name != name) {
        fail("tree ", tree, " has no node ", node);
      }
    }
    last_ = at;
    return entries_[at].branch;
  }

  /// The root of a tree is the first of its nodes to be listed.
  std::vector<Branch> roots() const {
    std::vector<Branch> found;
    const Entry* root = nullptr;
    for (const Entry& entry : entries_) {
      const bool is_new_tree = !root || root->name.first != entry.name.first;
      if (is_new_tree) found.emplace_back();
      if (is_new_tree || entry.position < root->position) root = &entry;
      found.back() = root->branch;
    }
    return found;
  }

 private:
  std::vector<Entry> entries_;
  size_t last_ = 0;
};

void read_votes(const Importer& in, std::string_view prefix, Directory& directory, Forest& forest) {
  const std::vector<double> weights = precise_numbers(in, cat(prefix, "_weights"));
  const auto trees = integers(in, cat(prefix, "_treeids"), weights.size());
  const auto nodes = integers(in, cat(prefix, "_nodeids"), weights.size());
  const auto targets = integers(in, cat(prefix, "_ids"), weights.size());
  // Old converters wrote votes for interior nodes too, which count for nothing.
  std::vector<Branch> voters(weights.size());
  for (size_t vote = 0; vote < weights.size(); ++vote) {
    voters[vote] = directory.find(trees[vote], nodes[vote]);
    if (Forest::is_leaf(voters[vote])) ++forest.first_votes[~voters[vote]];
  }
  std::partial_sum(forest.first_votes.begin(), forest.first_votes.end(),
                   forest.first_votes.begin());
  forest.votes.resize(forest.first_votes.back());
  for (size_t vote = weights.size(); vote-- > 0;) {
    if (Forest::is_leaf(voters[vote])) {
      forest.votes[--forest.first_votes[~voters[vote]]] = {targets[vote], weights[vote]};
    }
  }
}

}  // namespace

std::vector<double> precise_numbers(const Importer& in, const std::string& name) {
  const std::span<const float> list = in.list<float>(name);
  return list.empty() ? numbers_of(in, name + "_as_tensor")
                      : std::vector<double>(list.begin(), list.end());
}

Forest read_listed_forest(const Importer& in, std::string_view votes, int64_t targets) {
  const std::span<const std::string> names = in.list<std::string>("nodes_modes");
  const size_t count = names.size();
  if (count == 0) fail("it has no trees");
  const auto trees = integers(in, "nodes_treeids", count);
  const auto nodes = integers(in, "nodes_nodeids", count);
  const auto features = integers(in, "nodes_featureids", count);
  const auto if_true = integers(in, "nodes_truenodeids", count);
  const auto if_false = integers(in, "nodes_falsenodeids", count);
  const std::vector<bool> nan_is_true = nan_routes(in, count);
  const std::vector<double> values = precise_numbers(in, "nodes_values");
  require_length("nodes_values", values.size(), count);

  std::vector<Mode> modes(count);
  std::ranges::transform(names, modes.begin(), mode_named);
  std::vector<Directory::Entry> entries(count);
  Branch leaves = 0;
  Branch splits = 0;
  for (std::int32_t at = 0; at < std::ssize(entries); ++at) {
    entries[at] = {{trees[at], nodes[at]}, modes[at] == Mode::Leaf ? ~leaves++ : splits++, at};
  }
  Directory directory(std::move(entries));

  Forest forest{.roots = directory.roots(), .targets = targets};
  forest.splits.resize(splits);
  forest.first_votes.resize(leaves + 1);
  for (size_t at = 0, split = 0; at < count; ++at) {
    if (modes[at] == Mode::Leaf) continue;
    forest.splits[split++] = split_for(forest, {modes[at],
                                                features[at],
                                                {&values[at], 1},
                                                nan_is_true[at],
                                                directory.find(trees[at], if_true[at]),
                                                directory.find(trees[at], if_false[at])});
  }
  read_votes(in, votes, directory, forest);
  forest.check();
  return forest;
}

Forest read_indexed_forest(const Importer& in) {
  const std::vector<double> modes = numbers_of(in, "nodes_modes");
  const size_t count = modes.size();
  const auto features = integers(in, "nodes_featureids", count);
  const auto if_true = integers(in, "nodes_truenodeids", count);
  const auto if_false = integers(in, "nodes_falsenodeids", count);
  const auto true_is_leaf = integers(in, "nodes_trueleafs", count);
  const auto false_is_leaf = integers(in, "nodes_falseleafs", count);
  const std::vector<bool> nan_is_true = nan_routes(in, count);
  const std::vector<double> values = numbers_of(in, "nodes_splits");
  require_length("nodes_splits", values.size(), count);
  const std::vector<double> weights = numbers_of(in, "leaf_weights");
  const auto targets = integers(in, "leaf_targetids", weights.size());

  const auto branch = [&](int64_t index, int64_t is_leaf) {
    if (index < 0 || std::cmp_greater_equal(index, is_leaf != 0 ? weights.size() : count)) {
      fail("there is no ", is_leaf != 0 ? "leaf " : "node ", index);
    }
    return static_cast<Branch>(is_leaf != 0 ? ~index : index);
  };
  const std::vector<double> members = numbers_of(in, "membership_values");
  auto next_member = members.begin();
  const auto next_set = [&] {
    if (next_member == members.end()) fail("\"membership_values\" has too few sets");
    const auto first = next_member;
    const auto end = std::find_if(first, members.end(), [](double x) { return std::isnan(x); });
    next_member = end == members.end() ? end : end + 1;
    return std::span(first, end);
  };

  Forest forest{.targets = in.get<int64_t>("n_targets")};
  for (const int64_t root : in.list<int64_t>("tree_roots")) forest.roots.push_back(branch(root, 0));
  for (size_t leaf = 0; leaf < weights.size(); ++leaf) {
    forest.votes.push_back({targets[leaf], weights[leaf]});
    forest.first_votes.push_back(std::ssize(forest.votes));
  }
  forest.splits.resize(count);
  for (size_t at = 0; at < count; ++at) {
    if (!(modes[at] >= 0 && modes[at] <= static_cast<int>(Mode::Member))) {
      fail("a node has the unknown mode ", modes[at]);
    }
    const auto mode = static_cast<Mode>(modes[at]);
    forest.splits[at] = split_for(
        forest, {mode, features[at], mode == Mode::Member ? next_set() : std::span(&values[at], 1),
                 nan_is_true[at], branch(if_true[at], true_is_leaf[at]),
                 branch(if_false[at], false_is_leaf[at])});
  }
  forest.check();
  return forest;
}

}  // namespace infer::onnx
