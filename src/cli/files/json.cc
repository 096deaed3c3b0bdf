#include "files/json.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <nlohmann/json.hpp>
#include <set>

#include "files/convert.h"
#include "files/disk.h"
#include "files/spelling.h"
#include "summary.h"

namespace infer::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A first pass, for what the parser would let through: deep nesting, and a key given twice.
class Checker {
 public:
  bool start_array(std::size_t) { return start_object(0); }
  bool end_array() { return end_object(); }
  bool start_object(std::size_t) {
    constexpr std::size_t kDeepest = 64;
    if (keys_.size() == kDeepest) throw Error("its lists and objects are nested too deeply");
    keys_.emplace_back();
    return true;
  }
  bool end_object() {
    keys_.pop_back();
    return true;
  }
  bool key(const std::string& name) {
    if (keys_.back().insert(name).second) return true;
    throw Error("an object has the key " + quote(name) + " twice");
  }
  static bool parse_error(std::size_t, const std::string&, const Json::exception& error) {
    const std::string message = error.what();
    throw Error(message.substr(message.find("] ") + 2));
  }

  static bool null() { return true; }
  static bool boolean(bool) { return true; }
  static bool number_integer(std::int64_t) { return true; }
  static bool number_unsigned(std::uint64_t) { return true; }
  static bool number_float(double, const std::string&) { return true; }
  static bool string(const std::string&) { return true; }
  static bool binary(const Json::binary_t&) { return true; }

 private:
  std::vector<std::set<std::string>> keys_;
};

Json parse(const std::string& text) {
  Checker checker;
  Json::sax_parse(text, &checker);
  return Json::parse(text);
}

/// Nested lists, taken apart.
class Array {
 public:
  Array(const Json& json, std::string name) : name_(std::move(name)) {
    for (const Json* list = &json; list->is_array(); list = &list->front()) {
      shape_.push_back(std::ssize(*list));
      if (list->empty()) break;
    }
    collect(json, 0);
  }

  Tensor tensor(DType dtype) const {
    const auto count = std::ssize(elements_);
    if (dtype != DType::String) {
      const auto number_at = [&](std::int64_t i) { return number(i); };
      const auto place_of = [&](std::int64_t i) { return place(i); };
      return tabulate_numbers(dtype, count, number_at, place_of).reshaped(shape_);
    }
    Tensor strings = Tensor::zeros(dtype, shape_);
    for (std::int64_t i = 0; i < count; ++i) {
      if (!elements_[i]->is_string()) refuse(i, "a string");
      elements_[i]->get_to(strings.mutable_values<std::string>()[i]);
    }
    return strings;
  }

 private:
  void collect(const Json& json, std::size_t axis) {
    if (axis == shape_.size()) return elements_.push_back(&json);
    if (!json.is_array() || std::ssize(json) != shape_[axis]) {
      throw Error(
          std::format("the lists of {} differ in length: the first at depth {} has {} items",
                      quote(name_), axis + 1, shape_[axis]));
    }
    for (const Json& item : json) collect(item, axis + 1);
  }

  Number number(std::int64_t i) const {
    const Json& json = *elements_[i];
    if (json.is_number_unsigned()) {
      return {static_cast<long double>(json.get<std::uint64_t>()), true};
    }
    if (json.is_number_integer()) return {static_cast<long double>(json.get<std::int64_t>()), true};
    if (json.is_number()) return {json.get<double>()};
    if (json.is_boolean()) return {json.get<bool>() ? 1.0L : 0.0L, true};
    if (json.is_null()) return {NAN};
    // "NaN", "Infinity", and the integers that JavaScript can keep only as strings.
    const std::string text = json.is_string() ? json.get<std::string>() : "";
    const auto spelled = text.find(',') == text.npos ? parse_number(text, '.') : std::nullopt;
    if (!spelled) refuse(i, "a number");
    return *spelled;
  }

  std::string place(std::int64_t position) const {
    std::string indices;
    for (std::size_t axis = shape_.size(); axis-- > 0; position /= shape_[axis]) {
      indices.insert(0, std::format("[{}]", position % shape_[axis]));
    }
    return quote(name_) + indices;
  }

  [[noreturn]] void refuse(std::int64_t i, std::string_view wanted) const {
    const Json& json = *elements_[i];
    throw Error(
        std::format("{} should be {}, but is {}", place(i), wanted,
                    json.is_primitive() ? json.dump() : std::string("an ") + json.type_name()));
  }

  std::string name_;
  Shape shape_;
  std::vector<const Json*> elements_;
};

Tensor read_value(const Json& json, const Port& port, const std::string& name) {
  if (json.is_null() && port.is_optional) return Tensor::none();
  if (!is_container(port.dtype)) return Array(json, name).tensor(port.dtype);
  if (port.dtype == DType::Map && json.is_object()) {
    Json keys = Json::array();
    Json values = Json::array();
    for (const auto& [key, value] : json.items()) {
      keys.push_back(key);
      values.push_back(value);
    }
    return Tensor::map(read_value(keys, port.items[0], name),
                       read_value(values, port.items[1], name));
  }
  if (port.dtype != DType::Sequence || !json.is_array()) {
    throw Error(std::format("{} should be a {}", quote(name), declared_type(port)));
  }
  std::vector<Tensor> items;
  for (const Json& item : json) {
    items.push_back(read_value(item, port.items[0], std::format("{}[{}]", name, items.size())));
  }
  return Tensor::sequence(items);
}

/// The member with this name, or else with one that is loosely the same.
const Json* find_member(const Json& object, const std::string& name) {
  if (!object.is_object()) return nullptr;
  if (const auto member = object.find(name); member != object.end()) return &*member;
  const Json* found = nullptr;
  for (const auto& [key, value] : object.items()) {
    if (loose_name(key) != loose_name(name)) continue;
    if (found != nullptr) throw Error("more than one key may be " + quote(name));
    found = &value;
  }
  return found;
}

Tensor read_field(const Json& records, const Port& port) {
  Json column = Json::array();
  for (const Json& record : records) {
    const Json* value = find_member(record, port.name);
    if (value == nullptr) {
      throw Error(std::format("record {} has no {}", column.size() + 1, quote(port.name)));
    }
    column.push_back(*value);
  }
  return read_value(column, port, port.name);
}

/// A flat list is the rows of a port that has one value in each.
Tensor with_axes_of(const Port& port, const Tensor& tensor, Notes& notes) {
  const bool is_column = port.shape && port.shape->size() == 2 && fixed_size(port, 1) == 1;
  if (is_column && tensor.rank() <= 1) return tensor.reshaped({tensor.size(), 1});
  return fit_to(port, tensor, notes);
}

void append_text(std::string& text, const std::string& string) {
  text += Json(string).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void append_value(std::string& text, const Tensor& tensor);

template <class Append>
void append_list(std::string& text, std::string_view brackets, std::int64_t count,
                 const Append& append) {
  text += brackets[0];
  for (std::int64_t i = 0; i < count; ++i) {
    if (i > 0) text += ", ";
    append(i);
  }
  text += brackets[1];
}

void append_element(std::string& text, const Tensor& tensor, std::int64_t position) {
  if (tensor.dtype() == DType::Sequence) return append_value(text, tensor.items()[position]);
  const std::string element = exact_text(tensor, position);
  if (tensor.dtype() == DType::String || element == "NaN" || element.ends_with("Infinity")) {
    return append_text(text, element);
  }
  text += element;
}

/// `position` is that of the next element.
void append_axis(std::string& text, const Tensor& tensor, int axis, std::int64_t& position) {
  if (axis == tensor.rank()) return append_element(text, tensor, position++);
  append_list(text, "[]", tensor.shape()[axis],
              [&](std::int64_t) { append_axis(text, tensor, axis + 1, position); });
}

void append_value(std::string& text, const Tensor& tensor) {
  if (tensor.dtype() == DType::None) {
    text += "null";
  } else if (tensor.dtype() == DType::Map) {
    const Tensor keys = tensor.map_keys().contiguous();
    const Tensor values = tensor.map_values().contiguous();
    append_list(text, "{}", keys.size(), [&](std::int64_t i) {
      append_text(text, exact_text(keys, i));
      append_element(text += ": ", values, i);
    });
  } else {
    std::int64_t position = 0;
    append_axis(text, tensor.contiguous(), 0, position);
  }
}

}  // namespace

NamedTensors read_json(const std::filesystem::path& path, const std::vector<Port>& ports,
                       const std::vector<Port>& open, Notes& notes) {
  const Json json = parse(read_text(path));
  NamedTensors tensors;
  const auto add = [&](const Port& port, const Tensor& tensor) {
    tensors.set(port.name, with_axes_of(port, tensor, notes));
  };
  std::set<const Json*> used;
  for (const Port& port : ports) {
    if (const Json* value = find_member(json, port.name)) {
      add(port, read_value(*value, port, port.name));
      used.insert(value);
    }
  }
  if (json.is_object() && (!used.empty() || open.empty() || open[0].dtype != DType::Map)) {
    std::vector<std::string> unused;
    for (const auto& [key, value] : json.items()) {
      if (!used.contains(&value)) unused.push_back(key);
    }
    const auto is_left = [&](const Port& port) { return tensors.find(port.name) == nullptr; };
    // With a port left over, an unknown key is most likely its name misspelled.
    if (used.empty() || (!unused.empty() && std::ranges::any_of(open, is_left))) {
      throw Error(std::format("the keys {} are not among the model's names: {}", list(unused),
                              list(names_of(ports))));
    }
    if (!unused.empty()) notes.push_back("keys that are not used: " + list(unused));
  } else if (open.empty()) {
    throw Error("no input is left for it");
  } else if (json.is_array() && !json.empty() && json[0].is_object() &&
             !is_container(open[0].dtype)) {
    for (const Port& port : open) add(port, read_field(json, port));
  } else {
    add(open[0], read_value(json, open[0], open[0].name));
  }
  return tensors;
}

void write_json(const std::filesystem::path& path, const NamedTensors& tensors) {
  std::string text;
  append_list(text, "{}", std::ssize(tensors), [&](std::int64_t i) {
    const auto& [name, tensor] = tensors.begin()[i];
    append_text(text, name);
    append_value(text += ": ", tensor);
  });
  write_bytes(path, text + '\n');
}

}  // namespace infer::cli
