#include "fuzz/mutator.h"

#include <algorithm>
#include <array>
#include <limits>

namespace infer::fuzz {
namespace {

using std::int64_t;
using Attribute = pb::AttributeProto;

class Mutator {
 public:
  Mutator(pb::ModelProto& model, const std::vector<pb::ModelProto>& donors, Dice& dice)
      : model_(model), graph_(*model.mutable_graph()), donors_(donors), dice_(dice) {
    for (pb::FunctionProto& function : *model.mutable_functions()) {
      for (pb::NodeProto& node : *function.mutable_node()) collect(node);
    }
    collect(graph_);
  }

  void run() {
    // The commoner changes are listed more often.
    static constexpr std::array kOfNodes = {&Mutator::change_attribute, &Mutator::change_attribute,
                                            &Mutator::change_attribute, &Mutator::add_attribute,
                                            &Mutator::change_operator,  &Mutator::rewire,
                                            &Mutator::splice,           &Mutator::change_interface};
    static constexpr std::array kOfTensors = {
        &Mutator::change_element, &Mutator::change_element, &Mutator::change_element,
        &Mutator::change_shape,   &Mutator::change_size,    &Mutator::change_size,
        &Mutator::change_type,    &Mutator::feed_or_freeze, &Mutator::feed_or_freeze};
    if (!tensors_.empty() && dice_.one_in(2)) {
      (this->*dice_.pick(kOfTensors))(*dice_.pick(tensors_));
    } else if (!nodes_.empty()) {
      (this->*dice_.pick(kOfNodes))(*dice_.pick(nodes_));
    }
    for (pb::ValueInfoProto& input : *graph_.mutable_input()) {
      const auto fed =
          std::ranges::find(graph_.initializer(), input.name(), &pb::TensorProto::name);
      if (fed != graph_.initializer().end()) declare(*fed, dice_.one_in(2), input);
    }
  }

 private:
  void collect(pb::GraphProto& graph) {
    for (pb::TensorProto& tensor : *graph.mutable_initializer()) {
      tensors_.push_back(&tensor);
      names_.push_back(tensor.name());
    }
    for (const pb::ValueInfoProto& input : graph.input()) names_.push_back(input.name());
    for (pb::NodeProto& node : *graph.mutable_node()) collect(node);
  }

  void collect(pb::NodeProto& node) {
    nodes_.push_back(&node);
    names_.insert(names_.end(), node.output().begin(), node.output().end());
    for (Attribute& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) tensors_.push_back(attribute.mutable_t());
      if (attribute.has_g()) collect(*attribute.mutable_g());
    }
  }

  int64_t any_integer() {
    static constexpr std::array kPowers = {7, 8, 12, 16, 20, 26, 31, 31, 32, 40, 62, 63, 63};
    if (!dice_.one_in(3)) return dice_.below(12) - 3;
    const std::uint64_t large = (std::uint64_t{1} << dice_.pick(kPowers)) - dice_.below(2);
    return static_cast<int64_t>(dice_.one_in(4) ? -large : large);
  }

  /// Most lie around the widths of vectors and tiles.
  int64_t any_size() {
    static constexpr std::array kSizes = {0, 0, 1, 1, 2, 3, 4, 7, 15, 16, 17, 33, 64, 65, 130, 513};
    return dice_.one_in(16) ? any_integer() : dice_.pick(kSizes);
  }

  float any_float() {
    using Limits = std::numeric_limits<float>;
    static constexpr std::array kOdd = {Limits::quiet_NaN(),
                                        Limits::infinity(),
                                        Limits::max(),
                                        Limits::denorm_min(),
                                        1e-9F,
                                        0.0F,
                                        0.01F,
                                        0.5F,
                                        1.5F};
    if (dice_.one_in(3)) return static_cast<float>(any_integer());
    return dice_.one_in(3) ? -dice_.pick(kOdd) : dice_.pick(kOdd);
  }

  /// A node of a donor, which `suits` if any does.
  template <class Suits>
  const pb::NodeProto& donated(const Suits& suits) {
    std::vector<const pb::NodeProto*> suited;
    for (const pb::ModelProto& donor : donors_) {
      for (const pb::NodeProto& node : donor.graph().node()) {
        if (suits(node)) suited.push_back(&node);
      }
    }
    return suited.empty() ? dice_.pick(dice_.pick(donors_).graph().node()) : *dice_.pick(suited);
  }

  /// Changes an item or all of them, or the length.
  template <class List, class Make>
  void change_list(List& list, const Make& make) {
    switch (list.empty() ? 0 : dice_.below(8)) {
      case 0: *list.Add() = make(); break;
      case 1: list.erase(list.begin() + dice_.below(list.size())); break;
      case 2: dice_.one_in(2) ? list.Clear() : void(std::ranges::fill(list, make())); break;
      default: dice_.pick(list) = make();
    }
  }

  void change_attribute(pb::NodeProto& node) {
    if (node.attribute().empty()) return add_attribute(node);
    const int index = dice_.below(node.attribute_size());
    if (dice_.one_in(8)) return node.mutable_attribute()->DeleteSubrange(index, 1);
    Attribute& attribute = *node.mutable_attribute(index);
    const auto any_word = [&] {
      const auto& others =
          donated([&](const pb::NodeProto& other) {
            return std::ranges::count(other.attribute(), attribute.name(), &Attribute::name) > 0;
          }).attribute();
      const auto other = std::ranges::find(others, attribute.name(), &Attribute::name);
      if (other == others.end()) return std::string();
      std::string word = other->strings().empty() ? other->s() : dice_.pick(other->strings());
      if (!word.empty() && dice_.one_in(3)) dice_.pick(word) = dice_.pick(word);
      return word;
    };
    switch (attribute.type()) {
      case Attribute::INT: return attribute.set_i(any_integer());
      case Attribute::FLOAT: return attribute.set_f(any_float());
      case Attribute::STRING: return attribute.set_s(any_word());
      case Attribute::INTS:
        return change_list(*attribute.mutable_ints(), [&] { return any_integer(); });
      case Attribute::FLOATS:
        return change_list(*attribute.mutable_floats(), [&] { return any_float(); });
      case Attribute::STRINGS: return change_list(*attribute.mutable_strings(), any_word);
      default: return;
    }
  }

  /// From a node of the same type, or of one that has an attribute in common.
  void add_attribute(pb::NodeProto& node) {
    const auto has = [&](const Attribute& attribute) {
      return std::ranges::count(node.attribute(), attribute.name(), &Attribute::name) > 0;
    };
    const pb::NodeProto& kin = donated([&](const pb::NodeProto& other) {
      return (other.op_type() == node.op_type() || std::ranges::any_of(other.attribute(), has)) &&
             !std::ranges::all_of(other.attribute(), has);
    });
    if (!kin.attribute().empty()) *node.add_attribute() = dice_.pick(kin.attribute());
  }

  void change_operator(pb::NodeProto& node) {
    const pb::NodeProto& other = donated(
        [&](const pb::NodeProto& donor) { return donor.input_size() == node.input_size(); });
    node.set_domain(other.domain());
    node.set_op_type(other.op_type());
    if (dice_.one_in(2)) *node.mutable_attribute() = other.attribute();
  }

  void rewire(pb::NodeProto& node) {
    if (!dice_.one_in(4)) {
      return change_list(*node.mutable_input(), [&] { return dice_.pick(names_); });
    }
    change_list(*node.mutable_output(), [&] { return dice_.one_in(4) ? "" : new_prefix(); });
    declare_outputs(graph_);
  }

  /// Adds a donor's graph, which reads a value of this one in place of its first input.
  void splice(pb::NodeProto& node) {
    pb::GraphProto added = dice_.pick(donors_).graph();
    if (node.output().empty() || added.input().empty()) return;
    const std::string prefix = new_prefix();
    const std::string first = added.input(0).name();
    for (pb::NodeProto& other : *added.mutable_node()) {
      for (auto* names : {other.mutable_input(), other.mutable_output()}) {
        for (std::string& name : *names) {
          if (!name.empty()) name = name == first ? node.output(0) : name.insert(0, prefix);
        }
      }
    }
    for (auto& input : *added.mutable_input()) input.set_name(prefix + input.name());
    for (auto& tensor : *added.mutable_initializer()) tensor.set_name(prefix + tensor.name());
    graph_.MergeFrom(added);
    declare_outputs(graph_);
  }

  void change_interface(pb::NodeProto& node) {
    if (dice_.one_in(2) && !model_.opset_import().empty()) {
      return model_.mutable_opset_import(0)->set_version(5 + dice_.below(25));
    }
    pb::GraphProto* graph = &graph_;
    for (Attribute& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) graph = attribute.mutable_g();
    }
    const bool of_inputs = graph != &graph_ && dice_.one_in(2);
    change_list(of_inputs ? *graph->mutable_input() : *graph->mutable_output(), [&] {
      pb::ValueInfoProto port;
      port.set_name(dice_.pick(names_));
      return port;
    });
  }

  void change_element(pb::TensorProto& tensor) {
    const auto set = [&]<class List>(List* list, auto value) {
      const auto element = static_cast<List::value_type>(value);
      if (!list->empty()) dice_.pick(*list) = element;
      if (dice_.one_in(8)) std::ranges::fill(*list, element);
    };
    set(tensor.mutable_float_data(), any_float());
    set(tensor.mutable_double_data(), any_float());
    set(tensor.mutable_int32_data(), any_integer());
    set(tensor.mutable_int64_data(), any_integer());
    set(tensor.mutable_uint64_data(), any_integer());
  }

  void change_shape(pb::TensorProto& tensor) {
    change_list(*tensor.mutable_dims(), [&] { return any_size(); });
    fill(tensor, dice_);
  }

  /// Wherever the size occurs, so that the shapes still fit each other.
  void change_size(pb::TensorProto& chosen) {
    if (chosen.dims().empty()) return;
    const int64_t old_size = dice_.pick(chosen.dims());
    const int64_t new_size = any_size();
    for (pb::TensorProto* tensor : tensors_) {
      if (std::ranges::count(tensor->dims(), old_size) == 0) continue;
      std::ranges::replace(*tensor->mutable_dims(), old_size, new_size);
      fill(*tensor, dice_);
    }
  }

  void change_type(pb::TensorProto& chosen) {
    const int old_type = chosen.data_type();
    const int new_type = 1 + dice_.below(dice_.one_in(3) ? pb::TensorProto::DataType_MAX : 13);
    const bool everywhere = !dice_.one_in(3);
    for (pb::TensorProto* tensor : tensors_) {
      if (everywhere ? tensor->data_type() != old_type : tensor != &chosen) continue;
      tensor->set_data_type(new_type);
      fill(*tensor, dice_);
    }
  }

  void feed_or_freeze(pb::TensorProto& tensor) {
    auto& inputs = *graph_.mutable_input();
    const auto input = std::ranges::find(inputs, tensor.name(), &pb::ValueInfoProto::name);
    input == inputs.end() ? inputs.Add()->set_name(tensor.name()) : void(inputs.erase(input));
  }

  std::string new_prefix() { return "n" + std::to_string(dice_.below(1000)); }

  pb::ModelProto& model_;
  pb::GraphProto& graph_;
  const std::vector<pb::ModelProto>& donors_;
  Dice& dice_;
  std::vector<pb::NodeProto*> nodes_;
  std::vector<pb::TensorProto*> tensors_;
  std::vector<std::string> names_ = {""};
};

}  // namespace

void mutate(pb::ModelProto& model, const std::vector<pb::ModelProto>& donors, Dice& dice) {
  Mutator(model, donors, dice).run();
}

}  // namespace infer::fuzz
