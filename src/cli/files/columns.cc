#include "files/columns.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "files/spelling.h"
#include "infer/error.h"
#include "words.h"

namespace infer::cli {
namespace {

using Places = std::vector<std::size_t>;

/// A header is looked for among so many rows.
constexpr std::size_t kMostTitleRows = 20;

/// Finds a row's cells by their text.
class Header {
 public:
  explicit Header(const Row& row) : row_(row) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      loose_[loose_name(row.cells[i])].push_back(i);
    }
  }

  /// The cells that are spelled the same, or failing that, loosely so.
  Places find(const std::string& name) const {
    const auto alike = loose_.find(loose_name(name));
    if (alike == loose_.end()) return {};
    Places same = alike->second;
    std::erase_if(same, [&](std::size_t i) { return row_.cells[i] != name; });
    return same.empty() && !alike->first.empty() ? alike->second : same;
  }

  bool mentions(const std::string& name) const {
    return !find(name).empty() || !find(name + "[0]").empty();
  }

  /// The column of this name, or those numbered from zero.
  Places columns_of(const std::string& name) const {
    if (const auto place = only(name)) return {*place};
    Places places;
    while (const auto place = only(std::format("{}[{}]", name, places.size()))) {
      places.push_back(*place);
    }
    if (!places.empty()) return places;
    throw Error(std::format("it has no column {}. Line {} names these: {}", quote(name), row_.line,
                            list(row_.cells)));
  }

 private:
  std::optional<std::size_t> only(const std::string& name) const {
    const Places places = find(name);
    if (places.size() > 1) {
      throw Error(std::format("columns {} and {} of line {} are both called {}", places[0] + 1,
                              places[1] + 1, row_.line, quote(name)));
    }
    return places.empty() ? std::nullopt : std::optional(places[0]);
  }

  const Row& row_;
  std::map<std::string, Places> loose_;
};

std::size_t filled_cells(const Row& row) {
  return row.cells.size() - std::ranges::count(row.cells, "");
}

bool is_number(const std::string& cell) {
  return parse_number(cell, '.') || parse_number(cell, ',');
}

bool is_text(const std::string& cell) { return !is_missing(cell) && !is_number(cell); }

/// Whether they are 0, 1, 2 and so on, which is what pandas calls columns that have no names.
bool count_up(std::span<const std::string> cells) {
  int next = 0;
  return cells.size() > 1 &&
         std::ranges::all_of(cells, [&](auto& cell) { return cell == std::to_string(next++); });
}

/// The first of the rows that mention the most names.
std::optional<std::size_t> find_header(const std::vector<Row>& rows,
                                       const std::vector<std::string>& names) {
  std::optional<std::size_t> best;
  std::int64_t most = 0;
  for (std::size_t i = 0; i < std::min(rows.size(), kMostTitleRows); ++i) {
    const Header header(rows[i]);
    const auto count =
        std::ranges::count_if(names, [&](auto& name) { return header.mentions(name); });
    if (count > most) best = i;
    most = std::max(most, count);
  }
  return best;
}

/// For a table of numbers whose names mean nothing to the model. The header is the last full row
/// before the numbers, and rows of text above it are titles.
Columns split_off_header(const std::vector<Row>& rows) {
  if (rows[0].cells[0].empty() && count_up(std::span(rows[0].cells).subspan(1))) {
    return {rows[0], 1};
  }
  const std::size_t widest = filled_cells(*std::ranges::max_element(rows, {}, filled_cells));
  Columns columns;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    const bool is_full = 2 * filled_cells(row) > widest;
    if (std::ranges::none_of(row.cells, is_text)) break;
    if (is_full && std::ranges::any_of(row.cells, is_number)) break;
    if (is_full) columns.header = row;
    if (is_full || !columns.header) columns.first_row = i + 1;
  }
  return columns;
}

/// All but those that have no name under a header, as pandas' row numbers do, or that are empty.
Places used_columns(const std::vector<Row>& rows, const Columns& columns) {
  std::set<std::size_t> places;
  for (const Row& row : columns.header ? std::span(&*columns.header, 1)
                                       : std::span(rows).subspan(columns.first_row)) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      if (!row.cells[i].empty()) places.insert(i);
    }
  }
  return {places.begin(), places.end()};
}

/// By their names, or else their numbers.
std::string list_columns(const Places& places, const Columns& columns) {
  std::vector<std::string> names;
  for (const std::size_t place : places) {
    names.push_back(columns.header ? columns.header->cells[place] : std::to_string(place + 1));
  }
  return list(names);
}

Columns take_in_order(const std::vector<Row>& rows, const Port& port, Notes& notes) {
  if (port.dtype == DType::String) {
    // Nothing tells a header from text.
    throw Error(std::format("it has no column {}. Choose one with --columns; line {} has: {}",
                            quote(port.name), rows[0].line, list(rows[0].cells)));
  }
  Columns columns = split_off_header(rows);
  const Places& places = columns.taken.emplace_back(used_columns(rows, columns));
  if (columns.first_row == rows.size()) return columns;
  const Row& first = rows[columns.first_row];
  add_note(notes, port,
           std::format("takes the columns in the file's order, from line {} on: {}", first.line,
                       list_columns(places, columns)));
  if (!columns.header && count_up(first.cells)) {
    notes.emplace_back("the first row counts up from 0; remove it if it only numbers the columns");
  }
  return columns;
}

void require_fitting_count(const Port& port, const Places& places, const Columns& columns) {
  const auto shape = row_shape(port);
  if (!shape) return;
  double count = 1;
  for (const std::int64_t size : *shape) count *= size;
  if (count == places.size()) return;
  throw Error(std::format("{} takes {} values a row, but the columns for it are {}: {}{}",
                          quote(port.name), count, places.size(), list_columns(places, columns),
                          columns.header ? ". Choose them with --columns." : ""));
}

void note_unused(const Columns& columns, Notes& notes) {
  std::vector<std::string> unused = columns.header->cells;
  for (const Places& places : columns.taken) {
    for (const std::size_t place : places) unused[place].clear();
  }
  std::erase(unused, "");
  if (!unused.empty()) notes.push_back("columns that are not used: " + list(unused));
}

}  // namespace

Columns find_columns(const std::vector<Row>& rows, const std::vector<Port>& ports,
                     const std::vector<std::string>& chosen, Notes& notes) {
  if (!chosen.empty() && ports.size() > 1) {
    throw Error("--columns fills one input, so say which: --input NAME=FILE");
  }
  const std::vector<std::string> names = chosen.empty() ? names_of(ports) : chosen;
  std::optional<std::size_t> header_row = find_header(rows, names);
  if (chosen.empty() && ports.size() == 1) {
    // A column "x" beside "y" and "z" is not the whole of an input "X" that takes three.
    const auto shape = row_shape(ports[0]);
    const bool is_wide = shape && std::ranges::count(*shape, 1) < std::ssize(*shape);
    if (header_row && is_wide && Header(rows[*header_row]).columns_of(names[0]).size() == 1) {
      header_row.reset();
    }
  } else if (!header_row) {
    header_row = std::ranges::max_element(rows, {}, filled_cells) - rows.begin();
  }

  Columns columns;
  if (header_row) {
    columns = {rows[*header_row], *header_row + 1};
    const Header header(rows[*header_row]);
    for (const std::string& name : names) {
      if (chosen.empty() || columns.taken.empty()) columns.taken.emplace_back();
      std::ranges::copy(header.columns_of(name), std::back_inserter(columns.taken.back()));
    }
    note_unused(columns, notes);
  } else {
    columns = take_in_order(rows, ports[0], notes);
  }
  if (columns.first_row == rows.size()) throw Error("it has no rows of data");
  columns.width = columns.header.value_or(rows[columns.first_row]).cells.size();
  for (std::size_t i = 0; i < ports.size(); ++i) {
    require_fitting_count(ports[i], columns.taken[i], columns);
  }
  return columns;
}

std::optional<std::vector<std::int64_t>> row_shape(const Port& port) {
  if (!port.shape) return std::nullopt;
  std::vector<std::int64_t> shape;
  for (std::size_t axis = 1; axis < port.shape->size(); ++axis) {
    const std::optional<std::int64_t>& size = (*port.shape)[axis].size;
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

}  // namespace infer::cli
