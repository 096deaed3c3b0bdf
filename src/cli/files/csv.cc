#include "files/csv.h"

#include <algorithm>
#include <map>

#include "infer/error.h"

namespace infer::cli {
namespace {

constexpr std::size_t kRowsToJudge = 100;

/// Spreadsheets show what follows an apostrophe as text.
bool needs_apostrophe(std::string_view text) {
  const std::size_t start = text.find_first_not_of("' ");
  return start < text.size() && std::string_view("=+-@\t\r\n").find(text[start]) < text.npos;
}

class Parser {
 public:
  Parser(std::string_view text, char separator) : rest_(text), ends_{separator, '\r', '\n'} {}

  /// Stops early at a fault, which `fault` then names.
  std::vector<Row> read_rows(std::size_t most) {
    std::vector<Row> rows;
    while (!rest_.empty() && rows.size() < most && fault_.empty()) {
      Row row{line_};
      do {
        row.cells.push_back(read_cell());
      } while (take(ends_[0]));
      take('\r');
      take('\n');
      ++line_;
      if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
    }
    return rows;
  }

  const std::string& fault() const { return fault_; }

 private:
  bool take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string read_cell() {
    while (take(' ')) continue;
    if (take('"')) return read_quoted();
    const std::string_view text = take_until(ends_);
    return std::string(text.substr(0, text.find_last_not_of(" \t") + 1));
  }

  std::string read_quoted() {
    const std::int64_t first_line = line_;
    std::string text;
    bool is_closed = false;
    do {
      text += take_until("\"");
      is_closed = take('"');
      text += '"';
    } while (take('"'));
    text.pop_back();
    line_ += std::ranges::count(text, '\n');
    if (!is_closed || take_until(ends_).find_first_not_of(" \t") < text.npos) {
      fault_ = "line " + std::to_string(first_line) +
               (is_closed ? " has text after a closing quote" : " has a quote that is not closed");
      rest_ = {};
    }
    return text.starts_with('\'') && needs_apostrophe(text) ? text.substr(1) : text;
  }

  std::string_view rest_;
  std::string ends_;
  std::int64_t line_ = 1;
  std::string fault_;
};

/// The most rows that a separator cuts into one number of cells; zero unless that is about half.
std::size_t evenness(std::string_view text, char separator) {
  const std::vector<Row> rows = Parser(text, separator).read_rows(kRowsToJudge);
  std::map<std::size_t, std::size_t> by_width;
  std::size_t most = 0;
  for (const Row& row : rows) {
    if (row.cells.size() > 1) most = std::max(most, ++by_width[row.cells.size()]);
  }
  return 2 * most >= rows.size() ? most : 0;
}

/// A comma loses a tie, since it may be in the numbers.
char find_separator(std::string_view text) {
  char best = ',';
  std::size_t most = std::max<std::size_t>(evenness(text, best), 1);
  for (const char separator : {'|', ';', '\t'}) {
    if (const std::size_t rows = evenness(text, separator); rows >= most) {
      best = separator;
      most = rows;
    }
  }
  return best;
}

}  // namespace

Csv parse_csv(std::string_view text, std::optional<char> decimal_mark) {
  // Excel's way to name the separator. The rest of that line is then blank.
  const bool is_named = text.size() > 4 && text.starts_with("sep=");
  Csv csv{is_named ? text[4] : find_separator(text)};
  if (csv.separator == ',' && decimal_mark == ',' && text.find('"') == text.npos) {
    csv.separator = ';';
  }
  Parser parser(text.substr(is_named ? 4 : 0), csv.separator);
  csv.rows = parser.read_rows(SIZE_MAX);
  if (!parser.fault().empty()) throw Error(parser.fault());
  return csv;
}

std::string csv_cell(std::string_view text) {
  std::string cell = needs_apostrophe(text) ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace infer::cli
