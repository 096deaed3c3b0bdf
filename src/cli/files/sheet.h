#pragma once

#include "files/csv.h"
#include "files/file_options.h"
#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer::cli {

/// Tensors for all of `ports`, with a row of the table along their first axis. A port takes the
/// column of its name, or those of its name and a number. A sole port may take all the columns.
NamedTensors read_sheet(const Csv& csv, const std::vector<Port>& ports, const FileOptions& options,
                        Notes& notes);

}  // namespace infer::cli
