#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "loaders/onnx/operator_table.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/ngrams.h"
#include "ops/non_zero.h"
#include "ops/regex.h"
#include "ops/strings.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

using Pieces = std::vector<std::string_view>;
using CaseChange = utf8proc_int32_t (*)(utf8proc_int32_t);

/// Removes the first character from a text that is not empty, and returns it.
utf8proc_int32_t take_character(std::string_view& text) {
  utf8proc_int32_t character = 0;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                      std::ssize(text), &character);
  if (bytes <= 0) fail("a string is not valid UTF-8");
  text.remove_prefix(bytes);
  return character;
}

std::string_view first_character(std::string_view text) {
  std::string_view rest = text;
  take_character(rest);
  return text.substr(0, text.size() - rest.size());
}

int64_t count_characters(std::string_view text) {
  int64_t count = 0;
  for (; !text.empty(); ++count) take_character(text);
  return count;
}

/// Unicode's own mapping of one character to one, so that no locale of the system plays a part.
std::string with_case(std::string_view text, CaseChange change) {
  if (!change) return std::string(text);
  std::string changed;
  while (!text.empty()) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    changed.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(change(take_character(text)),
                                                                       bytes.data()));
  }
  return changed;
}

Values string_concat(Importer& in) { return {join_strings(in.input(0), in.input(1))}; }
Values regex_full_match(Importer& in) {
  const Regex regex(in.find<std::string>("pattern").value_or(""));
  return {test_strings(in.input(0),
                       [regex](const std::string& text) { return regex.matches_fully(text); })};
}

void split_at_spaces(std::string_view text, int64_t splits, Strings& words) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
  while (!text.empty()) {
    text.remove_prefix(text.find_first_not_of(kSpaces));
    text.remove_prefix(
        words.emplace_back(splits-- == 0 ? text : text.substr(0, text.find_first_of(kSpaces)))
            .size());
  }
}

void split_at(std::string_view delimiter, std::string_view text, int64_t splits, Strings& words) {
  if (text.empty()) return;
  for (size_t end = 0; splits-- != 0 && (end = text.find(delimiter)) != std::string_view::npos;) {
    words.emplace_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  words.emplace_back(text);
}

Values string_split(Importer& in) {
  const auto split = [delimiter = in.find<std::string>("delimiter").value_or(""),
                      splits = std::max<int64_t>(in.integer("maxsplit", -1), -1)](
                         std::string_view text, Strings& words) {
    delimiter.empty() ? split_at_spaces(text, splits, words)
                      : split_at(delimiter, text, splits, words);
  };
  const auto [words, counts] = split_strings(in.input(0), split, "");
  return {words, counts};
}

Values string_normalizer(Importer& in) {
  const Value x = in.input(0);
  if (x.rank() != 1 && (x.rank() != 2 || x.size(0) != 1)) {
    fail("the input must be one row, not ", x.shape());
  }
  const auto change = in.choice<CaseChange>(
      "case_change_action",
      {{"NONE", nullptr}, {"LOWER", utf8proc_tolower}, {"UPPER", utf8proc_toupper}});
  const CaseChange fold = in.flag("is_case_sensitive") ? nullptr : utf8proc_tolower;
  std::unordered_set<std::string> stopwords;
  for (const std::string& word : in.find<Strings>("stopwords").value_or(Strings())) {
    stopwords.insert(with_case(word, fold));
  }

  const auto is_kept = [stopwords, fold](const std::string& word) {
    return !stopwords.contains(with_case(word, fold));
  };
  const Value kept =
      stopwords.empty()
          ? x
          : gather(x, merge_axes_from(non_zero(test_strings(merge_axes_from(x, 0), is_kept)), 0),
                   -1);
  if (kept.fact().is_empty()) {
    return {in.constant(Tensor::zeros(DType::String, Shape(x.rank(), 1)))};
  }
  if (!change) return {kept};
  return {transform_strings(kept,
                            [change](const std::string& word) { return with_case(word, change); })};
}

/// Calls `visit(match)` for each match in turn. The next search starts after it if that returns
/// true, and otherwise one character into it.
template <class Visit>
void for_each_match(const Regex& regex, std::string_view text, const Visit& visit) {
  for (size_t start = 0; const auto match = regex.find(text, start);) {
    start = match->data() - text.data();
    if (visit(*match) && !match->empty()) {
      start += match->size();
    } else if (start < text.size()) {
      start += first_character(text.substr(start)).size();
    } else {
      return;
    }
  }
}

/// com.microsoft's Tokenizer: each separator in turn cuts the pieces, or a pattern finds them.
class Tokenizer {
 public:
  explicit Tokenizer(const Importer& in)
      : shortest_(std::max<int64_t>(in.get<int64_t>("mincharnum"), 1)) {
    const Strings separators = in.find<Strings>("separators").value_or(Strings());
    const std::string pattern = separators.empty() ? in.get<std::string>("tokenexp") : "";
    if (pattern == "." || separators == Strings{""}) {
      token_.emplace("(?s).");
    } else if (separators.empty()) {
      token_.emplace(pattern);
    } else {
      for (const std::string& separator : separators) separators_.emplace_back(separator);
    }
  }

  Pieces operator()(std::string_view text) const {
    Pieces pieces;
    if (token_) {
      for_each_match(*token_, text, [&](std::string_view match) { return keep(match, pieces); });
      return pieces;
    }
    pieces = {text};
    for (const Regex& separator : separators_) {
      for (const std::string_view piece : std::exchange(pieces, {})) {
        const char* start = piece.begin();
        for_each_match(separator, piece, [&](std::string_view match) {
          keep({std::exchange(start, match.end()), match.begin()}, pieces);
          return true;
        });
        keep({start, piece.end()}, pieces);
      }
    }
    return pieces;
  }

 private:
  bool keep(std::string_view piece, Pieces& pieces) const {
    if (count_characters(piece) < shortest_) return false;
    pieces.push_back(piece);
    return true;
  }

  int64_t shortest_;
  std::optional<Regex> token_;
  std::vector<Regex> separators_;
};

Values tokenizer(Importer& in) {
  const Value x = in.input(0);
  const bool marks = in.flag("mark");
  const auto split = [tokenize = Tokenizer(in), marks](std::string_view text, Strings& words) {
    if (marks) words.emplace_back("\x02");
    for (const std::string_view piece : tokenize(text)) words.emplace_back(piece);
    if (marks) words.emplace_back("\x03");
  };
  const Value words = split_strings(x, split, in.get<std::string>("pad_value")).words;
  if (x.fact().is_empty()) return {x};
  // If no text has a word, not even the marks are left.
  return {marks && ask_equal(words.size(-1), 2) ? slice(words, -1, 0, 0) : words};
}

/// Integers are counted by their spelling.
std::shared_ptr<const NgramPool> ngram_pool(const Importer& in) {
  Strings words = in.find<Strings>("pool_strings").value_or(Strings());
  if (words.empty() == (in.input(0).dtype() == DType::String)) {
    fail("its pool is not of the input's type");
  }
  for (const int64_t number : words.empty() ? in.get<Ints>("pool_int64s") : Ints()) {
    words.push_back(cat(number));
  }
  Ints starts = in.get<Ints>("ngram_counts");
  starts.push_back(std::ssize(words));
  if (starts[0] < 0 || !std::ranges::is_sorted(starts)) {
    fail("its ngram_counts do not fit its pool");
  }

  const Ints columns = in.get<Ints>("ngram_indexes");
  const auto shortest = in.get<int64_t>("min_gram_length");
  const auto longest = in.get<int64_t>("max_gram_length");
  auto pool = std::make_shared<NgramPool>();
  size_t next = 0;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const bool is_counted = shortest <= length && length <= longest;
    for (int64_t at = starts[length - 1]; at < starts[length]; at += length) {
      if (at + length > starts[length]) fail("its pool ends inside a ", length, "-gram");
      if (next == columns.size()) fail("it has more n-grams than ngram_indexes");
      pool->add(std::span(words).subspan(at, is_counted ? length : 0), columns[next++]);
    }
  }
  for (const int64_t column : std::span(columns).subspan(next)) pool->add({}, column);
  return pool;
}

Values tf_idf_vectorizer(Importer& in) {
  enum class Mode : std::uint8_t { Tf, Idf, TfIdf };
  const auto mode =
      in.choice<Mode>("mode", {{"TF", Mode::Tf}, {"IDF", Mode::Idf}, {"TFIDF", Mode::TfIdf}});
  const Value x = in.input(0);
  if (x.rank() > 2) fail("the input must be a vector or a matrix, not ", x.shape());
  const CountNgrams op{ngram_pool(in), std::max<int64_t>(in.integer("max_skip_count", 0), 0)};
  Value counts = wire(op, {with_rank(cast_text(x, DType::String), 2)});
  if (x.rank() < 2) counts = merge_axes_from(counts, 0);
  if (mode == Mode::Idf) counts = apply(Fn::Min, counts, 1);
  const Floats weights = in.find<Floats>("weights").value_or(Floats());
  if (mode == Mode::Tf || weights.empty()) return {counts};
  const Ints columns = in.get<Ints>("ngram_indexes");
  if (weights.size() != columns.size()) fail("its weights and its ngram_indexes differ in number");
  const Tensor by_column = Tensor::zeros(DType::F32, {op.pool->columns()});
  for (size_t index = 0; index < columns.size(); ++index) {
    by_column.mutable_values<float>()[columns[index]] = weights[index];
  }
  return {counts * in.constant(by_column)};
}

}  // namespace

Operators text_operators() {
  return {
      {"RegexFullMatch", 20, regex_full_match},    {"StringConcat", 20, string_concat},
      {"StringNormalizer", 10, string_normalizer}, {"StringSplit", 20, string_split},
      {"TfIdfVectorizer", 9, tf_idf_vectorizer},   {"Tokenizer", 1, tokenizer, kMicrosoft},
  };
}

}  // namespace infer::onnx
