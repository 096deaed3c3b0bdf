#pragma once

#include "files/csv.h"
#include "files/file_options.h"
#include "infer/signature.h"

namespace infer::cli {

/// Where a table's data starts, and which of its columns go where.
struct Columns {
  std::optional<Row> header;
  std::size_t first_row = 0;
  std::size_t width = 0;                        ///< The cells that each row of data must have.
  std::vector<std::vector<std::size_t>> taken;  ///< For each port.
};

/// `chosen` are the names that --columns gave.
Columns find_columns(const std::vector<Row>& rows, const std::vector<Port>& ports,
                     const std::vector<std::string>& chosen, Notes& notes);

/// The shape of one row of a port, if it is fixed.
std::optional<std::vector<std::int64_t>> row_shape(const Port& port);

}  // namespace infer::cli
