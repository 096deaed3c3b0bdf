// Runs a fuzz target without libFuzzer, on cases that depend only on their numbers.
//
//     PROGRAM seeds                 checks that each seed is valid
//     PROGRAM mutants FIRST COUNT   changes seeds a few times each
//     PROGRAM damage FIRST COUNT    cuts off these seeds, and corrupts them, at every byte
//     PROGRAM files FILE...         runs what libFuzzer saved

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <functional>
#include <iostream>
#include <sstream>

#include "fuzz/allocator.h"
#include "fuzz/target.h"

extern "C" [[gnu::weak]] void __lsan_do_leak_check();  // NOLINT: LeakSanitizer's name.

namespace infer::fuzz {
namespace {

using std::int64_t;
using Cases = std::function<std::string(int64_t)>;

/// Both lie far above the limits that a target sets.
constexpr int64_t kMostBytes = 512 << 20;
constexpr int kMostCpuSeconds = 3;

struct Progress {
  int64_t number = 0;
  int64_t accepted = 0;
};

/// A child process runs the cases, so that a finding does not hide the next.
bool run(int64_t first, int64_t count, const Cases& cases, bool must_be_valid = false) {
  Progress& progress = *new (mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Progress{first};
  const int64_t end = first + count;
  int findings = 0;
  for (int status = 0; progress.number < end; ++progress.number) {
    if (fork() == 0) {
      abort_beyond(kMostBytes);
      for (; progress.number < end; ++progress.number) {
        const itimerval patience{.it_value = {kMostCpuSeconds, 0}};
        setitimer(ITIMER_PROF, &patience, nullptr);
        const std::string error = exercise(cases(progress.number));
        if (must_be_valid && !error.empty()) throw std::logic_error(error);
        progress.accepted += error.empty() ? 1 : 0;
      }
      if (__lsan_do_leak_check) __lsan_do_leak_check();
      _exit(EXIT_SUCCESS);  // What is static belongs to the parent.
    }
    wait(&status);
    if (status == 0) break;
    ++findings;
    std::cerr << "FINDING: case " << progress.number << " ended with wait status " << status << '\n'
              << (progress.number < end ? describe(cases(progress.number)) : "(at exit)") << '\n';
  }
  std::cout << count << " cases, " << progress.accepted << " without an error, " << findings
            << " findings\n"
            << std::flush;
  return count > 0 && findings == 0;
}

std::string mutant(int64_t number) {
  Dice dice(number);
  std::string bytes = dice.pick(seeds());
  for (int changes = 1 + dice.below(4); changes > 0; --changes) bytes = mutate(bytes, dice);
  return bytes;
}

bool damage(const std::string& seed) {
  static constexpr std::array kFlips = {0x00, 0x01, 0x80, 0xff};  // The first cuts instead.
  return run(0, std::ssize(seed) * std::ssize(kFlips), [&](int64_t number) {
    const int64_t position = number / std::ssize(kFlips);
    const int flip = kFlips[number % kFlips.size()];
    std::string bytes = seed;
    bytes[position] = static_cast<char>(bytes[position] ^ flip);
    return flip == 0 ? seed.substr(0, position) : bytes;
  });
}

bool run_command(const std::vector<std::string>& words) {
  const auto number = [&](int position) { return std::stol(words.at(position)); };
  const auto seed = [](int64_t index) { return seeds().at(index); };
  const auto file = [&](int64_t position) {
    return (std::ostringstream() << std::ifstream(words[position]).rdbuf()).str();
  };
  const int64_t seed_count = std::ssize(seeds());
  if (words.at(0) == "seeds") return run(0, seed_count, seed, true);
  if (words[0] == "mutants") return run(number(1), number(2), mutant);
  if (words[0] == "files") return run(1, std::ssize(words) - 1, file);
  if (words[0] != "damage") throw std::invalid_argument("there is no command " + words[0]);
  bool passed = true;
  for (int64_t index = number(1); index < std::min(number(1) + number(2), seed_count); ++index) {
    passed = damage(seed(index)) && passed;
  }
  return passed;
}

}  // namespace
}  // namespace infer::fuzz

int main(int argc, char** argv) try {
  return infer::fuzz::run_command({argv + 1, argv + argc}) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
