#pragma once

#include "loaders/onnx/importer.h"

// What the classifiers and regressors of ai.onnx.ml have in common.
namespace infer::onnx {

constexpr std::string_view kMlDomain = "ai.onnx.ml";

/// In the order of TreeEnsemble's codes.
enum class Transform : std::uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

/// What the string attribute `post_transform` asks for.
Transform post_transform(const Importer& in);
Value transformed(Value scores, Transform transform);

/// A matrix with a row for each example. A vector is one example.
Value as_rows(Value x);
/// A list attribute as a matrix with this many rows.
Value matrix_attribute(const Importer& in, std::string_view name, int64_t rows);
/// The one attribute among these that the node has, a list or a tensor, as a constant vector.
Value one_of(const Importer& in, std::initializer_list<std::string_view> names);
Value class_labels(const Importer& in);

/// A classifier's two outputs, from a score for each class.
Values classify(const Importer& in, Value scores);

/// What a binary classifier's single score, which speaks for the second class, is to the first.
enum class Lone : std::uint8_t { Margin, Chance };
/// Both classes' scores, with the node's transform applied.
Value both_scores(const Importer& in, Value score, Lone meaning);
/// The label of the second class where `is_second` holds, and else that of the first.
Value binary_label(const Importer& in, Value is_second);
/// The label of each row's best column.
Value best_label(const Importer& in, Value scores);

}  // namespace infer::onnx
