#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <set>

#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/standard_bodies.h"
#include "support/files.h"

namespace infer::test {
namespace {

using Names = std::set<std::string>;

std::string operator_lists() {
  std::map<std::string_view, std::map<int, Names>> domains;
  for (const onnx::Operator& row : onnx::all_operators()) {
    domains[row.domain][row.since].emplace(row.name);
  }
  std::string text;
  for (const auto& [domain, versions] : domains) {
    text += cat("\n## ", domain.empty() ? onnx::kStandardDomain : domain,
                "\n\n| From opset | Operators |\n|---|---|\n");
    for (const auto& [since, names] : versions) {
      text += cat("| ", since, " | ", join(names, ", "), " |\n");
    }
  }
  Names by_body;
  for (const auto& [domain, name] : onnx::operators_with_standard_bodies()) {
    if (!onnx::find_operator(domain, name)) {
      by_body.insert(domain.empty() ? name : cat(domain, '.', name));
    }
  }
  return cat(text, "\n## Through ONNX's function bodies\n\n", join(by_body, ", "), "\n");
}

TEST(OperatorDocs, ListTheImportersTable) {
  constexpr std::string_view kMarker = "<!-- The rest is generated. -->\n";
  const std::filesystem::path path = project_file("docs/operators.md");
  const std::string page = read_file(path);
  ASSERT_NE(page.find(kMarker), std::string::npos);
  const std::string fresh = page.substr(0, page.find(kMarker) + kMarker.size()) + operator_lists();
  if (std::getenv("INFER_UPDATE_DOCS")) write_file(path, fresh);
  EXPECT_EQ(read_file(path), fresh)
      << "Run this test with INFER_UPDATE_DOCS=1 to rewrite the page.";
}

TEST(FuzzSeeds, UseEveryOperator) {
  const std::string seeds = read_file(project_file("tests/fuzz/seeds.txt"));
  for (const onnx::Operator& row : onnx::all_operators()) {
    const std::string call = cat("= ", row.domain, row.domain.empty() ? "" : ".", row.name);
    EXPECT_TRUE(seeds.find(call + '(') != std::string::npos ||
                seeds.find(call + '<') != std::string::npos)
        << "No seed has " << call;
  }
}

}  // namespace
}  // namespace infer::test
