#include "batch.h"

#include <algorithm>
#include <format>
#include <set>

#include "commands.h"
#include "files/disk.h"
#include "files/formats.h"
#include "files/input_files.h"
#include "files/output_files.h"
#include "files/sheet_writer.h"
#include "print.h"
#include "progress.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStem = "{}";

/// The position of the word that names a folder, or else the number of words.
std::size_t find_folder(const Options& options, const Model& model) {
  const std::vector<std::string>& words = options.inputs.files;
  const auto is_folder = [&](const std::string& word) {
    return is_directory(split_argument(word, model.inputs()).path);
  };
  return std::ranges::find_if(words, is_folder) - words.begin();
}

std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::vector<std::string> others;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.filename().native().starts_with('.')) continue;
    format_of(path) ? files.push_back(path) : others.push_back(path.filename());
  }
  std::ranges::sort(files);
  std::ranges::sort(others);
  if (files.empty()) throw Error("none of its files is of a known format");
  if (!others.empty()) print_note("left out, as of no known format: " + list(others));
  return files;
}

bool has_stem(const fs::path& pattern) { return pattern.native().find(kStem) != std::string::npos; }

fs::path with_stem(std::string pattern, const fs::path& file) {
  if (has_stem(pattern)) pattern.replace(pattern.find(kStem), kStem.size(), file.stem());
  return pattern;
}

/// Saves each file's outputs: in a file of its own, or as rows of one table.
class Saver {
 public:
  Saver(const Options& options, const std::vector<fs::path>& files)
      : pattern_(options.save_outputs), file_options_(options.inputs.file_options) {
    if (pattern_.empty()) return;
    for (const fs::path& file : files) taken_.insert(weakly_canonical(absolute(file)));
    if (has_stem(pattern_)) return;
    if (format_of(pattern_) != Format::Csv) {
      throw Error(
          "for a folder, --save-outputs takes a .csv file, or a name with {} in it, such as "
          "out/{}.npz, which stands for each input's name");
    }
    claim(pattern_);
  }

  void add(const fs::path& file, const Inputs& inputs, const NamedTensors& outputs) {
    if (has_stem(pattern_)) {
      save_outputs(claim(with_stem(pattern_, file)), outputs, inputs, file_options_);
    } else if (!pattern_.empty()) {
      table_.add(outputs, file);
    }
  }

  void finish() const {
    if (table_.empty()) return;
    naming_file("write", pattern_, [&] { write_bytes(pattern_, table_.text()); });
  }

 private:
  fs::path claim(const fs::path& path) {
    naming_file("write", path, [&] {
      if (!taken_.insert(weakly_canonical(absolute(path))).second) {
        throw Error("it is an input, or holds the outputs of another");
      }
      if (path.has_parent_path()) create_directories(path.parent_path());
    });
    return path;
  }

  fs::path pattern_;
  FileOptions file_options_;
  std::set<fs::path> taken_;
  SheetWriter table_;
};

}  // namespace

bool is_batch(const Options& options, const Model& model) {
  return find_folder(options, model) < options.inputs.files.size();
}

ExitStatus run_batch(const Options& options, const Model& model) {
  Options one = options;
  std::string& word = one.inputs.files[find_folder(options, model)];
  const InputFile folder = split_argument(word, model.inputs());
  const auto files = naming_file("read", folder.path, [&] { return list_files(folder.path); });
  Saver saver(options, files);
  Runner runner(model, options);

  std::set<std::string> said;
  std::size_t failures = 0;
  ExitStatus status = ExitStatus::Success;
  Progress progress("running", std::ssize(files));
  for (const fs::path& file : files) {
    word = folder.name.empty() ? file.native() : folder.name + '=' + file.native();
    FileResult result{file};
    try {
      RunResult run = runner.run(one.inputs, with_stem(options.expect, file));
      saver.add(file, run.inputs, run.outputs);
      status = std::max(status, status_of(run.comparisons));
      result.run = std::move(run);
    } catch (const std::runtime_error& error) {
      result.error = error.what();
      ++failures;
    }
    progress.make_way_for([&] {
      for (const std::string& note : result.run ? notes_on(result.run->inputs) : Notes()) {
        if (said.insert(note).second && !options.json) print_note(file.native() + ": " + note);
      }
      if (!result.run) print_error(file.native() + ": " + result.error);
      print(result, options);
    });
    progress.advance();
  }
  saver.finish();
  if (failures > 0) throw Error(std::format("{} of {} files failed", failures, files.size()));
  return status;
}

}  // namespace infer::cli
