#include "files/sheet.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "files/columns.h"
#include "files/spelling.h"
#include "infer/error.h"
#include "words.h"

namespace infer::cli {
namespace {

/// The cells that go into one port, in row-major order.
class Cells {
 public:
  Cells(std::span<const Row> rows, const Columns& columns, std::size_t port)
      : rows_(rows), header_(columns.header), places_(columns.taken[port]) {}

  std::int64_t rows() const { return std::ssize(rows_); }
  std::int64_t width() const { return std::ssize(places_); }
  std::int64_t size() const { return rows() * width(); }
  const std::string& operator[](std::int64_t i) const {
    return rows_[i / width()].cells[places_[i % width()]];
  }
  std::string place(std::int64_t i) const {
    const std::size_t column = places_[i % width()];
    return std::format("line {}, column {}", rows_[i / width()].line,
                       header_ ? quote(header_->cells[column]) : std::to_string(column + 1));
  }

 private:
  std::span<const Row> rows_;
  const std::optional<Row>& header_;
  const std::vector<std::size_t>& places_;
};

void require_even_rows(std::span<const Row> rows, const Columns& columns) {
  std::size_t needed = 0;
  for (const auto& places : columns.taken) needed = std::max(needed, std::ranges::max(places) + 1);
  for (const auto& [line, cells] : rows) {
    const auto beyond = std::span(cells).subspan(std::min(columns.width, cells.size()));
    if (cells.size() < needed || !std::ranges::all_of(beyond, &std::string::empty)) {
      const bool may_be_fraction = columns.width == 1 && cells.size() == 2;
      throw Error(std::format(
          "line {} has {} cells, but the table's width is {}{}", line, cells.size(), columns.width,
          may_be_fraction ? ". For a decimal comma, give --decimal comma." : ""));
    }
  }
}

/// A spreadsheet's sums would pass for one more row.
void refuse_totals(const Row& last, const Columns& columns) {
  const auto label = std::ranges::find_if_not(last.cells, &std::string::empty);
  const std::string word = loose_name(*label);
  if (word != "total" && word != "totals" && word != "grandtotal" && word != "sum") return;
  if (columns.width == 1) return;
  throw Error(std::format("line {} starts with {}, so it looks like sums and not data. Remove it.",
                          last.line, quote(*label)));
}

/// The mark of the first number that can be read in only one way. Without one, "1.234" is taken
/// for a fraction, except between semicolons, which are the sign of a decimal comma.
char find_decimal_mark(const std::vector<Cells>& numeric, char separator) {
  std::string doubt;
  for (const Cells& cells : numeric) {
    for (std::int64_t i = 0; i < cells.size(); ++i) {
      const std::string& text = cells[i];
      if (text.find_first_of(".,") == text.npos) continue;
      const auto by_point = parse_number(text, '.');
      const auto by_comma = parse_number(text, ',');
      if (by_point.has_value() != by_comma.has_value()) return by_point ? '.' : ',';
      if (by_point && doubt.empty() && (separator == ';' || text.find(',') != text.npos)) {
        doubt = std::format(
            "{}: {} may be {:g} or {:g}. Give the decimal mark with --decimal point or --decimal "
            "comma.",
            cells.place(i), quote(text), by_point->value, by_comma->value);
      }
    }
  }
  if (!doubt.empty()) throw Error(doubt);
  return '.';
}

Tensor read_numbers(const Cells& cells, const Port& port, char decimal_mark, Notes& notes) {
  std::vector<Number> numbers;
  std::int64_t missing = 0;
  for (std::int64_t i = 0; i < cells.size(); ++i) {
    if (is_missing(cells[i])) {
      if (!is_float(port.dtype)) {
        throw Error(std::format("{} has no value, and {} has no NaN to stand for that",
                                cells.place(i), name_of(port.dtype)));
      }
      numbers.push_back({NAN});
      ++missing;
    } else if (const auto number = parse_number(cells[i], decimal_mark)) {
      numbers.push_back(*number);
    } else {
      const bool has_other_mark =
          parse_number(cells[i], decimal_mark == '.' ? ',' : '.').has_value();
      throw Error(std::format("{}: {} is not a number{}", cells.place(i), quote(cells[i]),
                              has_other_mark ? " with the decimal mark of the others" : ""));
    }
  }
  if (missing > 0) add_note(notes, port, std::format("cells with no value are NaN: {}", missing));
  return tabulate_numbers(
      port.dtype, cells.size(), [&](std::int64_t i) { return numbers[i]; },
      [&](std::int64_t i) { return cells.place(i); });
}

Tensor read_strings(const Cells& cells) {
  Tensor tensor = Tensor::zeros(DType::String, {cells.size()});
  std::int64_t i = 0;
  for (std::string& text : tensor.mutable_values<std::string>()) text = cells[i++];
  return tensor;
}

Shape shape_for(const Port& port, const Cells& cells) {
  if (port.shape && port.shape->empty() && cells.size() == 1) return {};
  Shape shape = row_shape(port).value_or(Shape{cells.width()});
  shape.insert(shape.begin(), cells.rows());
  return shape;
}

}  // namespace

NamedTensors read_sheet(const Csv& csv, const std::vector<Port>& ports, const FileOptions& options,
                        Notes& notes) {
  for (const Port& port : ports) {
    if (!is_container(port.dtype)) continue;
    throw Error(std::format("{} is a {}, which a table cannot give; use .json", quote(port.name),
                            declared_type(port)));
  }
  if (csv.rows.empty()) throw Error("it has no rows of data");
  const Columns columns = find_columns(csv.rows, ports, options.columns, notes);
  const auto rows = std::span(csv.rows).subspan(columns.first_row);
  require_even_rows(rows, columns);
  refuse_totals(rows.back(), columns);

  std::vector<Cells> numeric;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].dtype != DType::String) numeric.emplace_back(rows, columns, i);
  }
  const char mark =
      options.decimal_mark ? *options.decimal_mark : find_decimal_mark(numeric, csv.separator);
  if (mark == ',') notes.emplace_back("numbers are read with a decimal comma");

  NamedTensors tensors;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    const Cells cells(rows, columns, i);
    const Tensor values =
        port.dtype == DType::String ? read_strings(cells) : read_numbers(cells, port, mark, notes);
    tensors.set(port.name, values.reshaped(shape_for(port, cells)));
  }
  return tensors;
}

}  // namespace infer::cli
