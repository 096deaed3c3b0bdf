#pragma once

#include "commands.h"

// Results on standard output: as text for people, or as one JSON object for programs.
namespace infer::cli {

void print_text(const RunResult& result);
void print_text(const FileResult& result);
void print_text(const BenchResult& result);
void print_text(const CheckResult& result);
void print_text(const CompareResult& result);
void print_text(const DevicesResult& result);
void print_text(const InspectResult& result);

void print_json(const RunResult& result);
void print_json(const FileResult& result);
void print_json(const BenchResult& result);
void print_json(const CheckResult& result);
void print_json(const CompareResult& result);
void print_json(const DevicesResult& result);
void print_json(const InspectResult& result);

/// Throws if standard output takes no more.
void flush_results();

template <class Result>
void print(const Result& result, const Options& options) {
  options.json ? print_json(result) : print_text(result);
  flush_results();
}

// These go to standard error.
void print_note(const std::string& note);
void print_error(const std::string& message);

}  // namespace infer::cli
