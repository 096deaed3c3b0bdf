#include <charconv>

#include "handles.h"

using infer::Error;
using infer::Model;
using infer::ModelOptions;
using infer::Port;
using infer::c::attempt;
using infer::c::create;
using infer::c::given;

struct infer_options {
  ModelOptions options;
};

namespace {

template <class Number>
Number parse_number(const std::string& text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != '\0') throw Error('"' + text + "\" is not a count");
  return number;
}

bool parse_flag(const std::string& text) {
  if (text != "true" && text != "false") throw Error('"' + text + "\" is neither true nor false");
  return text == "true";
}

void set_option(ModelOptions& options, const std::string& name, const std::string& value) {
  if (name == "device") {
    options.device = value;
  } else if (name == "threads") {
    options.threads = parse_number<int>(value);
  } else if (name == "optimize") {
    options.optimize = parse_flag(value);
  } else if (name == "allow_tf32") {
    options.allow_tf32 = parse_flag(value);
  } else if (name == "memory_limit") {
    options.memory_limit = parse_number<size_t>(value);
  } else if (name == "cache_limit") {
    options.cache_limit = parse_number<size_t>(value);
  } else if (name == "load_timeout") {
    options.load_timeout.emplace(parse_number<double>(value));
  } else if (name == "external_data_folder") {
    options.external_data_folder = value;
  } else {
    throw Error("there is no option \"" + name + '"');
  }
}

ModelOptions or_defaults(const infer_options* options) {
  return options != nullptr ? options->options : ModelOptions();
}

// A port's handle is its address.
const infer_port* handle_of(const std::vector<Port>& ports, size_t index) {
  return index < ports.size() ? reinterpret_cast<const infer_port*>(&ports[index]) : nullptr;
}
const Port& port_of(const infer_port* handle) { return *reinterpret_cast<const Port*>(handle); }

const infer::Dimension* dimension_of(const infer_port* port, size_t axis) {
  const auto& shape = port_of(port).shape;
  return shape && axis < shape->size() ? &(*shape)[axis] : nullptr;
}

}  // namespace

infer_error* infer_options_new(infer_options** options) {
  return create(options, [] { return ModelOptions(); });
}

infer_error* infer_options_set(infer_options* options, const char* name, const char* value) {
  return attempt([&] {
    set_option(given(options, "the set of options")->options, given(name, "the name"),
               given(value, "the value"));
  });
}

void infer_options_free(infer_options* options) { delete options; }

infer_error* infer_model_load(const char* path, const infer_options* options, infer_model** model) {
  return create(model, [&] { return Model::load(given(path, "the path"), or_defaults(options)); });
}

infer_error* infer_model_from_bytes(const void* bytes, size_t size, const infer_options* options,
                                    infer_model** model) {
  return create(model, [&] {
    return Model::from_bytes(given(static_cast<const std::byte*>(bytes), size, "the data"),
                             or_defaults(options));
  });
}

void infer_model_free(infer_model* model) { delete model; }

const infer_port* infer_model_input(const infer_model* model, size_t index) {
  return handle_of(model->model.inputs(), index);
}

const infer_port* infer_model_output(const infer_model* model, size_t index) {
  return handle_of(model->model.outputs(), index);
}

const char* infer_model_property(const infer_model* model, const char* key) {
  for (const auto& [name, value] : model->model.metadata().properties) {
    if (name == key) return value.c_str();
  }
  return nullptr;
}

const char* infer_port_name(const infer_port* port) { return port_of(port).name.c_str(); }

infer_dtype infer_port_dtype(const infer_port* port) {
  return static_cast<infer_dtype>(port_of(port).dtype);
}

int infer_port_is_optional(const infer_port* port) {
  return port_of(port).has_default || port_of(port).is_optional;
}

int64_t infer_port_rank(const infer_port* port) {
  const auto& shape = port_of(port).shape;
  return shape ? std::ssize(*shape) : -1;
}

int64_t infer_port_size(const infer_port* port, size_t axis) {
  const infer::Dimension* dimension = dimension_of(port, axis);
  return dimension != nullptr ? dimension->size.value_or(-1) : -1;
}

const char* infer_port_axis_name(const infer_port* port, size_t axis) {
  const infer::Dimension* dimension = dimension_of(port, axis);
  return dimension != nullptr ? dimension->name.c_str() : "";
}
