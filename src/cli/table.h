#pragma once

#include <string>
#include <vector>

namespace infer::cli {

/// Text in aligned columns. Cells may hold anything: they are made printable.
class Table {
 public:
  /// `alignment` has a letter for each column: 'l' for left, 'r' for right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> row);
  void print(int indent = 2) const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace infer::cli
