#include "files/sheet_writer.h"

#include <format>

#include "files/csv.h"
#include "infer/compare.h"
#include "infer/error.h"
#include "summary.h"
#include "words.h"

namespace infer::cli {
namespace {

/// One output's share of the header and of each row. Each cell has a comma before it.
struct Block {
  std::string header;
  std::vector<std::string> rows;
};

void append_cells(std::string& row, const Tensor& values, std::int64_t first, std::int64_t count) {
  for (std::int64_t i = first; i < first + count; ++i) {
    const std::string text = exact_text(values, i);
    row += ',' + (values.dtype() == DType::String ? csv_cell(text) : text);
  }
}

Block block_of_tensor(const std::string& name, const Tensor& tensor) {
  Block block;
  block.rows.resize(tensor.rank() == 0 ? 1 : tensor.shape()[0]);
  const std::int64_t width = tensor.size() / std::max<std::int64_t>(std::ssize(block.rows), 1);
  for (std::int64_t i = 0; i < width; ++i) {
    block.header += ',' + csv_cell(width == 1 ? name : std::format("{}[{}]", name, i));
  }
  for (std::int64_t row = 0; row < std::ssize(block.rows); ++row) {
    append_cells(block.rows[row], tensor, row * width, width);
  }
  return block;
}

/// What ZipMap gives: a row for each map, and a column for each key.
Block block_of_maps(const std::string& name, const Tensor& sequence) {
  Block block;
  for (const Tensor& map : sequence.items()) {
    if (map.dtype() != DType::Map ||
        !compare(name, map.map_keys(), sequence.items()[0].map_keys()).matches()) {
      throw Error(quote(name) + " is a sequence that makes no table; use .json");
    }
    append_cells(block.rows.emplace_back(), map.map_values().contiguous(), 0,
                 map.map_keys().size());
  }
  if (sequence.size() == 0) return block;
  const Tensor keys = sequence.items()[0].map_keys().contiguous();
  for (std::int64_t i = 0; i < keys.size(); ++i) {
    block.header += ',' + csv_cell(std::format("{}[{}]", name, exact_text(keys, i)));
  }
  return block;
}

Block block_of(const std::string& name, const Tensor& tensor) {
  if (!is_container(tensor.dtype())) return block_of_tensor(name, tensor.contiguous());
  return block_of_maps(name,
                       tensor.dtype() == DType::Sequence ? tensor : Tensor::sequence({tensor}));
}

}  // namespace

void SheetWriter::add(const NamedTensors& outputs, const std::string& file) {
  Block all;
  for (const auto& [name, tensor] : outputs) {
    const Block block = block_of(name, tensor);
    if (name == outputs.begin()->first) {
      all.header = file.empty() ? "" : ",\"file\"";
      all.rows.resize(block.rows.size(), file.empty() ? "" : ',' + csv_cell(file));
    }
    if (block.rows.size() != all.rows.size()) {
      throw Error(std::format("{} has {} rows, and {} has {}. Choose outputs with --output.",
                              quote(outputs.begin()->first), all.rows.size(), quote(name),
                              block.rows.size()));
    }
    all.header += block.header;
    for (std::size_t i = 0; i < all.rows.size(); ++i) all.rows[i] += block.rows[i];
  }
  const std::string header = all.header.erase(0, 1) + '\n';
  if (!header_.empty() && header != header_) {
    throw Error("these outputs have other columns than the earlier ones");
  }
  header_ = header;
  for (std::string& row : all.rows) body_ += row.erase(0, 1) + '\n';
}

}  // namespace infer::cli
