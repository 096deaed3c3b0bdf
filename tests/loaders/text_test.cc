#include <cmath>

#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

Tensor on_strings(const std::string& node, const Strings& x) {
  return run_text("g (string[] x) => (string[] y) { y = " + node + "(x) }", {{"x", row(x)}});
}

Strings strings_from(const std::string& node, const Strings& x) {
  return elements<std::string>(on_strings(node, x));
}

TEST(Text, SpellsNumbersPlainlyAndExactly) {
  const auto spelled = [](const std::string& type, const Tensor& x) {
    return elements<std::string>(
        run_text("g (" + type + "[] x) => (string[] y) { y = Cast<to = 8>(x) }", {{"x", x}}));
  };
  EXPECT_THAT(spelled("float", row({0.1F, -2, 1e5F, NAN, -INFINITY})),
              ElementsAre("0.1", "-2", "100000", "NaN", "-INF"));
  EXPECT_THAT(spelled("uint64", row<std::uint64_t>({UINT64_MAX})),
              ElementsAre("18446744073709551615"));
  const std::vector<double> extremes{-4.9406564584124654e-324, 1.7976931348623157e308, 1.0 / 3};
  EXPECT_EQ(elements<double>(on_strings("Cast<to = 11>", spelled("double", row(extremes)))),
            extremes);
}

TEST(Text, ReadsNumbers) {
  EXPECT_THAT(elements<float>(on_strings("Cast<to = 1>", {"1E2", " +.5 ", "+inf", "nAn"})),
              ElementsAre(100, 0.5, INFINITY, testing::IsNan()));
  EXPECT_THAT(elements<std::int64_t>(on_strings("Cast<to = 7>", {"9007199254740993", "-100.5"})),
              ElementsAre(9007199254740993, -100));
  for (const std::string text : {"", "12 monkeys", "+-1"}) {
    EXPECT_THAT(error_of([&] { on_strings("Cast<to = 7>", {text}); }),
                HasSubstr("is not a number"));
  }
}

TEST(Text, ComparesAndChoosesWithBroadcasting) {
  const Tensor y = run_text(R"(
    g (string[] x) => (string[] y) <string missing = {""}, string[2, 1] fill = {"p", "q"}> {
      is_missing = Equal(x, missing)
      y = Where(is_missing, fill, x)
    })",
                            {{"x", row(Strings{"a", "", "b"})}});
  EXPECT_THAT(elements<std::string>(y), ElementsAre("a", "p", "b", "a", "q", "b"));
}

TEST(Text, ChangesCaseBeyondAscii) {
  const std::string node =
      R"(StringNormalizer<case_change_action = "LOWER", stopwords = ["für"], locale = "xx_NONE">)";
  EXPECT_THAT(strings_from(node, {"ÄPFEL", "FÜR", "Москва"}), ElementsAre("äpfel", "москва"));
  EXPECT_THAT(strings_from(node, {"Für"}), ElementsAre(""));
  EXPECT_THAT(error_of([&] { on_strings(node, {"\xff"}); }), HasSubstr("not valid UTF-8"));
}

TEST(Text, SplitsAtMostSoOften) {
  EXPECT_THAT(strings_from("StringSplit<maxsplit = 1>", {"  a \t b  c", " "}),
              ElementsAre("a", "b  c", "", ""));
  EXPECT_THAT(strings_from(R"(StringSplit<delimiter = "--">)", {"--a----b"}),
              ElementsAre("", "a", "", "b"));
}

TEST(Text, RefusesABadPattern) {
  EXPECT_THAT(error_of([] { on_strings(R"(RegexFullMatch<pattern = "(a">)", {"a"}); }),
              HasSubstr("the pattern \"(a\" is invalid"));
}

TEST(Tokenizer, FindsTokensOrCutsAtSeparators) {
  const auto tokenizer = [](const std::string& attributes) {
    return R"(com.microsoft.Tokenizer<pad_value = "#", )" + attributes + ">";
  };
  EXPECT_THAT(strings_from(tokenizer(R"(mark = 0, mincharnum = 2, tokenexp = "[a-zé]*")"),
                           {"a été, ok", "é"}),
              ElementsAre("été", "ok", "#", "#"));
  EXPECT_THAT(strings_from(tokenizer(R"(mark = 1, mincharnum = 1, separators = [" +", ";"])"),
                           {"a;b  c", ""}),
              ElementsAre("\x02", "a", "b", "c", "\x03", "\x02", "\x03", "#", "#", "#"));
  EXPECT_THAT(strings_from(tokenizer(R"(mark = 0, mincharnum = 1, separators = [""])"), {"é\n!"}),
              ElementsAre("é", "\n", "!"));
  EXPECT_THAT(
      on_strings(tokenizer(R"(mark = 1, mincharnum = 1, separators = [" "])"), {" ", ""}).shape(),
      ElementsAre(2, 0));
}

TEST(TfIdfVectorizer, WeighsNgramsOfStrings) {
  const auto vectorized = [](const std::string& mode, const std::string& starts = "0, 2") {
    return elements<float>(
        on_strings(R"(TfIdfVectorizer<min_gram_length = 1, max_gram_length = 2, max_skip_count = 1,
        pool_strings = ["a", "b", "a", "b"], ngram_indexes = [2, 0, 1], weights = [1.0, 10.0, 100.0],
        ngram_counts = [)" +
                       starts + "], mode = \"" + mode + "\">",
                   {"a", "a", "b", "c", "a"}));
  };
  EXPECT_THAT(vectorized("TF"), ElementsAre(1, 2, 3));
  EXPECT_THAT(vectorized("IDF"), ElementsAre(10, 100, 1));
  EXPECT_THAT(vectorized("TFIDF"), ElementsAre(10, 200, 3));
  EXPECT_THAT(error_of([&] { vectorized("TF", "0, 1"); }), HasSubstr("ends inside a 2-gram"));
  EXPECT_THAT(error_of([&] { vectorized("TF", "0, 9"); }), HasSubstr("do not fit its pool"));
}

}  // namespace
}  // namespace infer::test
