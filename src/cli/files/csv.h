#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The syntax of CSV files. `sheet.h` and `sheet_writer.h` say what their cells mean.
namespace infer::cli {

struct Row {
  std::int64_t line = 0;  ///< On which it starts.
  std::vector<std::string> cells;
};

struct Csv {
  char separator = ',';
  std::vector<Row> rows;  ///< Without the blank ones.
};

/// The separator is the tab, semicolon, bar or comma that cuts the rows most evenly. Where
/// commas are decimal marks, they separate cells only if some are quoted.
Csv parse_csv(std::string_view text, std::optional<char> decimal_mark = {});

/// Quotes text, and keeps a spreadsheet from taking it for a formula. Parsing undoes both.
std::string csv_cell(std::string_view text);

}  // namespace infer::cli
