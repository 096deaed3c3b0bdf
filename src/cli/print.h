#pragma once

#include "commands.h"

// Results on standard output: as text for people, or as one JSON object for programs.
namespace infer::cli {

void print_text(const RunResult& result);
void print_text(const BenchResult& result);
void print_text(const CheckResult& result);
void print_text(const CompareResult& result);
void print_text(const InspectResult& result);

void print_json(const RunResult& result);
void print_json(const BenchResult& result);
void print_json(const CheckResult& result);
void print_json(const CompareResult& result);
void print_json(const InspectResult& result);

}  // namespace infer::cli
