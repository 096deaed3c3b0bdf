#include "loaders/onnx/ml/scores.h"
#include "loaders/onnx/operator_table.h"
#include "ops/concat.h"
#include "ops/containers.h"
#include "ops/elementwise.h"
#include "ops/find.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/scatter.h"
#include "ops/strings.h"
#include "ops/top_k.h"
#include "ops/views.h"
#include "ops/zip_map.h"

// Operators on labels, categories and maps.
namespace infer::onnx {
namespace {

/// What a key that is absent becomes.
Value default_value(const Importer& in, DType dtype) {
  if (const Value given = in.tensor("default_tensor")) return reshape(given, {1});
  if (dtype == DType::String) {
    return in.vector(Strings{in.find<std::string>("default_string").value_or("_Unused")});
  }
  return cast(is_float(dtype) ? in.vector(std::vector{in.number("default_float", -0.0F)})
                              : in.vector(Ints{in.integer("default_int64", -1)}),
              dtype);
}

Value translate(const Importer& in, Value keys, Value values) {
  return look_up(in.input(0), keys, concat({values, default_value(in, values.dtype())}, 0));
}

/// Strings become their numbers, and numbers their strings.
Value either_way(const Importer& in, Value strings, Value numbers) {
  return in.input(0).dtype() == DType::String ? translate(in, strings, numbers)
                                              : translate(in, numbers, strings);
}

Values category_mapper(Importer& in) {
  return {either_way(in, one_of(in, {"cats_strings"}), one_of(in, {"cats_int64s"}))};
}

Values label_encoder(Importer& in) {
  if (in.has("classes_strings")) {
    const Value classes = one_of(in, {"classes_strings"});
    return {either_way(in, classes, iota(in.graph(), classes.size(0)))};
  }
  return {
      translate(in, one_of(in, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}),
                one_of(in, {"values_strings", "values_int64s", "values_floats", "values_tensor"}))};
}

Values one_hot_encoder(Importer& in) {
  const Value x = in.input(0);
  const Value categories = one_of(in, {"cats_strings", "cats_int64s"});
  const Dim count = categories.size(0);
  // Floats compare fastest, and hold every position up to this one.
  const DType dtype = ask_less(count, 1 << 24) ? DType::F32 : DType::I64;
  const Value positions = cast(iota(in.graph(), count + 1), dtype);
  Dims shape = x.shape();
  shape.push_back(1);
  const Value column = reshape(x.dtype() == DType::String ? x : cast(x, DType::I64), shape);
  const Value hot = look_up(column, categories, positions, !in.flag("zeros", true));
  return {cast(apply(Fn::Equal, {hot, slice(positions, 0, 0, count)}), DType::F32)};
}

Values zip_map(Importer& in) { return {wire(ZipMap{}, {as_rows(in.input(0)), class_labels(in)})}; }

std::pair<Value, Value> entries_of(Value map) {
  if (map.dtype() != DType::Map) fail("the input must be a map, not ", map.fact());
  const Values items = unpack(map);
  return {items[0], items[1]};
}

/// One row of `width` zeros, with values at some positions. Position `width` discards its value.
Value sparse_row(const Importer& in, Dim width, Value positions, Value values) {
  const Value zeros = broadcast_to(in.constant(Tensor::zeros(values.dtype(), {})), {width + 1});
  return with_rank(slice(scatter(zeros, positions, values, 0), 0, 0, width), 2);
}

Values dict_vectorizer(Importer& in) {
  const auto [keys, values] = entries_of(in.input(0));
  const Value vocabulary = one_of(in, {"string_vocabulary", "int64_vocabulary"});
  const Dim width = vocabulary.size(0);
  return {sparse_row(in, width, look_up(keys, vocabulary, iota(in.graph(), width + 1)), values)};
}

Values cast_map(Importer& in) {
  const auto [keys, given] = entries_of(in.input(0));
  const auto to = in.choice<DType>(
      "cast_to",
      {{"TO_FLOAT", DType::F32}, {"TO_STRING", DType::String}, {"TO_INT64", DType::I64}});
  const Value values = to == DType::String || given.dtype() == DType::String ? cast_text(given, to)
                                                                             : cast(given, to);
  if (in.choice<bool>("map_form", {{"DENSE", true}, {"SPARSE", false}})) {
    return {with_rank(gather(values, top_k(keys, 0, keys.size(0), false)[1], 0), 2)};
  }
  const int64_t width = in.integer("max_map", 1);
  if (width < 1) fail("\"max_map\" cannot be ", width);
  const Value beyond = in.constant(Tensor::scalar(width));
  const Value positions = where(apply(Fn::Less, keys, 0), beyond, apply(Fn::Min, {keys, beyond}));
  return {sparse_row(in, width, positions, values)};
}

}  // namespace

Operators ml_category_operators() {
  return {
      {"CastMap", 1, cast_map, kMlDomain},
      {"CategoryMapper", 1, category_mapper, kMlDomain},
      {"DictVectorizer", 1, dict_vectorizer, kMlDomain},
      {"LabelEncoder", 1, label_encoder, kMlDomain},
      {"OneHotEncoder", 1, one_hot_encoder, kMlDomain},
      {"ZipMap", 1, zip_map, kMlDomain},
  };
}

}  // namespace infer::onnx
