#include "infer/c.h"

#include <array>
#include <memory>

#include "support/files.h"
#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

using TensorHandle = std::unique_ptr<infer_tensor, decltype([](auto* t) { infer_tensor_free(t); })>;

/// Frees the error. Success has the kind 0.
std::pair<int, std::string> outcome(infer_error* error) {
  if (error == nullptr) return {0, ""};
  std::pair<int, std::string> result(infer_error_kind(error), infer_error_message(error));
  infer_error_free(error);
  return result;
}

void expect_success(infer_error* error) { EXPECT_THAT(outcome(error), Pair(0, "")); }

void expect_failure(infer_error* error, int kind, const std::string& cause) {
  EXPECT_THAT(outcome(error), Pair(kind, HasSubstr(cause)));
}

TensorHandle floats(const std::vector<float>& values) {
  const std::int64_t size = std::ssize(values);
  infer_tensor* tensor = nullptr;
  expect_success(infer_tensor_copy(INFER_F32, &size, 1, values.data(), 4 * size, &tensor));
  return TensorHandle(tensor);
}

std::vector<float> values_of(const infer_tensor* tensor) {
  const auto* first = static_cast<const float*>(infer_tensor_data(tensor));
  return {first, first + infer_tensor_size(tensor)};
}

class CApi : public testing::Test {
 protected:
  ~CApi() override {
    infer_model_free(model);
    infer_context_free(context);
  }

  void load(const std::string& text, const infer_options* options = nullptr) {
    const std::string bytes = serialize_text(text);
    expect_success(infer_model_from_bytes(bytes.data(), bytes.size(), options, &model));
    expect_success(infer_context_new(model, &context));
  }

  /// From "x" to "y".
  infer_error* run(const infer_tensor* x) {
    const char* input = "x";
    const char* output = "y";
    infer_tensor* result = nullptr;
    infer_error* error = infer_context_run(context, &input, &x, 1, &output, &result, 1);
    y.reset(result);
    return error;
  }

  infer_model* model = nullptr;
  infer_context* context = nullptr;
  TensorHandle y;
};

TEST_F(CApi, TypesHaveTheNumbersOfTheirCppNamesakes) {
  const auto name = [](infer_dtype dtype) { return name_of(static_cast<DType>(dtype)); };
  EXPECT_THAT((std::array{name(INFER_BOOL), name(INFER_I64), name(INFER_U8), name(INFER_BF16),
                          name(INFER_F16), name(INFER_F64), name(INFER_SEQUENCE)}),
              ElementsAre("bool", "int64", "uint8", "bfloat16", "float16", "float64", "sequence"));
}

TEST_F(CApi, DescribesAModel) {
  expect_success(infer_model_load(project_file("models/digits.onnx").c_str(), nullptr, &model));
  const infer_port* image = infer_model_input(model, 0);
  EXPECT_STREQ(infer_port_name(image), "image");
  EXPECT_EQ(infer_port_dtype(image), INFER_F32);
  EXPECT_FALSE(infer_port_is_optional(image));
  EXPECT_EQ(infer_port_rank(image), 4);
  EXPECT_EQ(infer_port_size(image, 0), -1);
  EXPECT_EQ(infer_port_size(image, 3), 8);
  EXPECT_EQ(infer_port_size(image, 4), -1);
  EXPECT_STREQ(infer_port_axis_name(image, 0), "batch");
  EXPECT_EQ(infer_model_input(model, 1), nullptr);
  EXPECT_STREQ(infer_port_name(infer_model_output(model, 0)), "probabilities");
  EXPECT_THAT(infer_model_property(model, "labels"), HasSubstr("three"));
  EXPECT_EQ(infer_model_property(model, "absent"), nullptr);
}

TEST_F(CApi, BorrowsInputsAndGivesOutputsThatOutliveTheModel) {
  load("g (float[n] x) => (float[n] y) { y = Neg(x) }");
  std::array<float, 2> values = {1, 2};
  const std::int64_t size = 2;
  infer_tensor* x = nullptr;
  expect_success(infer_tensor_borrow(INFER_F32, &size, 1, values.data(), sizeof values, &x));
  values[1] = 5;
  expect_success(run(TensorHandle(x).get()));
  infer_model_free(std::exchange(model, nullptr));
  infer_context_free(std::exchange(context, nullptr));
  EXPECT_EQ(infer_tensor_rank(y.get()), 1);
  EXPECT_EQ(infer_tensor_shape(y.get())[0], 2);
  EXPECT_THAT(values_of(y.get()), ElementsAre(-1, -5));
}

TEST_F(CApi, PassesStrings) {
  load("g (string[n] x) => (string[n] y) { y = StringConcat(x, x) }");
  const std::int64_t size = 2;
  const std::array strings = {"a\0b", "cd"};
  const std::array<size_t, 2> lengths = {3, 1};
  infer_tensor* x = nullptr;
  expect_success(infer_tensor_of_strings(&size, 1, strings.data(), lengths.data(), 2, &x));
  expect_success(run(TensorHandle(x).get()));
  size_t length = 0;
  const char* first = infer_tensor_string(y.get(), 0, &length);
  EXPECT_EQ(std::string(first, length), std::string("a\0ba\0b", 6));
  EXPECT_STREQ(infer_tensor_string(y.get(), 1, nullptr), "cc");
  EXPECT_EQ(infer_tensor_string(y.get(), 2, nullptr), nullptr);
  EXPECT_EQ(infer_tensor_data(y.get()), nullptr);
  expect_failure(infer_tensor_of_strings(&size, 1, strings.data(), nullptr, 1, &x), INFER_INVALID,
                 "");
}

TEST_F(CApi, PassesSequences) {
  load("g (seq(float[n]) x) => (seq(float[n]) y) { y = SequenceErase(x) }");
  const TensorHandle first = floats({1, 2});
  const TensorHandle second = floats({3});
  const std::array<const infer_tensor*, 2> items = {first.get(), second.get()};
  infer_tensor* tensor = nullptr;
  expect_success(infer_tensor_of_items(INFER_SEQUENCE, items.data(), 2, &tensor));
  expect_success(run(TensorHandle(tensor).get()));
  EXPECT_EQ(infer_tensor_dtype(y.get()), INFER_SEQUENCE);
  expect_success(infer_tensor_item(y.get(), 0, &tensor));
  EXPECT_THAT(values_of(TensorHandle(tensor).get()), ElementsAre(1, 2));
  expect_failure(infer_tensor_item(y.get(), 1, &tensor), INFER_INVALID, "no item 1");
  expect_failure(infer_tensor_of_items(INFER_MAP, items.data(), 2, &tensor), INFER_INVALID,
                 "length");
}

TEST_F(CApi, KeepsState) {
  load("g (float[1] x, float[1] s) => (float[1] y, float[1] t) { y = Add(x, s) t = Identity(y) }");
  const char* output = "t";
  const char* input = "s";
  expect_success(infer_context_keep_state(context, &output, &input, 1));
  for (const float sum : {2, 4}) {
    expect_success(run(floats({2}).get()));
    EXPECT_THAT(values_of(y.get()), ElementsAre(sum));
  }
  expect_success(infer_context_reset_state(context));
  expect_success(run(floats({2}).get()));
  EXPECT_THAT(values_of(y.get()), ElementsAre(2));
}

TEST_F(CApi, HeedsTheSeedTheTimeoutAndTheMemoryLimit) {
  infer_options* options = nullptr;
  expect_success(infer_options_new(&options));
  expect_success(infer_options_set(options, "memory_limit", "100000"));
  expect_failure(infer_options_set(options, "threads", "2x"), INFER_INVALID, "not a count");
  expect_failure(infer_options_set(options, "speed", "1"), INFER_INVALID, "no option");
  load("g (float[n] x) => (float[n] y) { y = RandomUniformLike(x) }", options);
  infer_options_free(options);
  expect_failure(run(floats(std::vector<float>(100'000)).get()), INFER_OUT_OF_MEMORY, "memory");
  infer_context_set_timeout(context, -1);
  expect_failure(run(floats({0}).get()), INFER_CANCELLED, "timeout");
  infer_context_set_timeout(context, 0);
  const auto draw = [&](std::uint64_t seed) {
    infer_context_set_seed(context, seed);
    expect_success(run(floats({0, 0}).get()));
    return values_of(y.get());
  };
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(2));
}

TEST_F(CApi, WrongArgumentsAreErrors) {
  expect_failure(infer_model_load("absent.onnx", nullptr, &model), INFER_INVALID, "absent.onnx");
  expect_failure(infer_model_load(nullptr, nullptr, &model), INFER_INVALID, "NULL");
  expect_failure(infer_context_new(nullptr, &context), INFER_INVALID, "NULL");
  EXPECT_EQ(model, nullptr);

  const float value = 0;
  infer_tensor* tensor = nullptr;
  for (const std::int64_t size : {std::int64_t{-1}, std::int64_t{2}, INT64_MAX, (1L << 62) + 1}) {
    EXPECT_NE(outcome(infer_tensor_borrow(INFER_F32, &size, 1, &value, 4, &tensor)).first, 0);
  }
  expect_failure(infer_tensor_copy(INFER_STRING, nullptr, 0, &value, 4, &tensor), INFER_INVALID,
                 "type");
  expect_failure(infer_tensor_copy(INFER_F32, nullptr, 0, &value, 4, nullptr), INFER_INVALID,
                 "NULL");
  EXPECT_EQ(tensor, nullptr);

  load("g (float[2] x) => (float[2] y) { y = Neg(x) }");
  expect_failure(run(nullptr), INFER_INVALID, "NULL");
  expect_failure(run(floats({1}).get()), INFER_INVALID, "\"x\"");
  EXPECT_EQ(y, nullptr);
}

}  // namespace
}  // namespace infer::test
