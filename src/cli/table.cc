#include "table.h"

#include <algorithm>
#include <iostream>

#include "words.h"

namespace infer::cli {
namespace {

/// Counts characters and not bytes, by skipping the bytes that continue one in UTF-8.
std::size_t width_of(const std::string& cell) {
  return std::ranges::count_if(cell, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void Table::add(std::vector<std::string> row) {
  std::ranges::transform(row, row.begin(), printable);
  row.resize(alignment_.size());
  rows_.push_back(std::move(row));
}

void Table::print(int indent) const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line += (alignment_[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    std::cout << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
}

}  // namespace infer::cli
