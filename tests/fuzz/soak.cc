// Eight threads share all the seed models. They run them on many shapes, some of which are errors,
// while they cancel each other and empty the caches. Each answer must have the bits of a lone run,
// and memory must stay flat.
//
//     soak SECONDS

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <future>
#include <iostream>
#include <optional>

#include "fuzz/cases.h"
#include "infer/context.h"
#include "infer/error.h"

namespace infer::fuzz {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kThreads = 8;
constexpr int kRounds = 4;

/// Inputs, and what a lone run on one thread makes of them, unless that is an error.
struct Question {
  NamedTensors inputs;
  std::optional<NamedTensors> answer;
};

struct Subject {
  Model model;
  std::vector<Question> questions;
  std::vector<Context> contexts;  // One for each thread.
};

NamedTensors run(Context& context, const NamedTensors& inputs, const RunOptions& options = {}) {
  context.set_seed(1);
  return context.run(inputs, options);
}

Subject make_subject(const Case& given, Dice& dice) {
  // A small cache has plans pushed out while other threads use them.
  const ModelOptions options{.threads = 2, .cache_limit = dice.one_in(2) ? 0U : 20'000U};
  Subject subject{Model::from_bytes(given.model(), options)};
  for (int thread = 0; thread < kThreads; ++thread) subject.contexts.emplace_back(subject.model);
  for (const std::int64_t size : {-1, 0, 1, 2, 3, 6, 17, 40, 100}) {
    const NamedTensors inputs = size < 0 ? given.inputs : resized(given.inputs, size, dice);
    try {
      // Large answers would hide a leak among their own bytes.
      Context lone(Model::from_bytes(given.model(), {.threads = 1, .memory_limit = 4 << 20}));
      subject.questions.emplace_back(inputs, run(lone, inputs));
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::OutOfMemory) subject.questions.emplace_back(inputs);
    }
  }
  return subject;
}

class Soak {
 public:
  Soak() {
    Dice dice(1);
    for (const pb::ModelProto& seed : read_cases("seeds.txt")) {
      subjects_.push_back(make_subject(Case(seed.SerializeAsString()), dice));
    }
  }

  void run_round(int round, Seconds length) {
    const auto work = [&, start = Clock::now()](int thread) {
      Dice dice(round * kThreads + thread);
      // The threads move through the models together, so that they meet in each.
      while (Clock::now() - start < length) act(turns_++ / 64 % subjects_.size(), thread, dice);
    };
    std::vector<std::future<void>> threads;
    for (int thread = 0; thread < kThreads; ++thread) {
      threads.push_back(std::async(std::launch::async, work, thread));
    }
    for (std::future<void>& thread : threads) thread.get();
    std::cout << answered_ << " right answers, " << refused_ << " errors, " << cancelled_
              << " cancelled; ";
  }

  bool has_seen_every_outcome() const { return answered_ > 0 && refused_ > 0 && cancelled_ > 0; }

 private:
  void act(size_t number, int thread, Dice& dice) {
    Subject& subject = subjects_[number];
    if (dice.one_in(200)) subject.model.release_memory();
    if (dice.one_in(50)) subject.contexts[thread].release_memory();
    if (dice.one_in(10)) dice.pick(subject.contexts).cancel();
    RunOptions options;
    if (dice.one_in(10)) options.timeout = std::chrono::microseconds(dice.below(200));
    const Question& question = dice.pick(subject.questions);
    bool is_right = false;
    try {
      const NamedTensors outputs = run(subject.contexts[thread], question.inputs, options);
      is_right = question.answer && are_identical(outputs, *question.answer);
      ++answered_;
    } catch (const Error& error) {
      const bool was_cancelled = error.kind() == Error::Kind::Cancelled;
      is_right = was_cancelled || !question.answer;
      ++(was_cancelled ? cancelled_ : refused_);
    }
    if (is_right) return;
    throw std::logic_error("seed " + std::to_string(number) + " differs from a lone run, on " +
                           to_string(question.inputs.at(0).shape()));
  }

  std::vector<Subject> subjects_;
  std::atomic<size_t> turns_ = 0;
  std::atomic<size_t> answered_ = 0;
  std::atomic<size_t> refused_ = 0;
  std::atomic<size_t> cancelled_ = 0;
};

long resident_megabytes() {
  long mapped = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE) >> 20;
}

bool soak_for(Seconds length) {
  Soak soak;
  std::array<long, kRounds> resident{};
  for (int round = 0; round < kRounds; ++round) {
    soak.run_round(round, length / kRounds);
    std::cout << (resident[round] = resident_megabytes()) << " MiB resident\n" << std::flush;
  }
  // The first half fills the caches.
  return soak.has_seen_every_outcome() && resident.back() <= resident[1] * 9 / 8;
}

}  // namespace
}  // namespace infer::fuzz

int main(int argc, char** argv) try {
  const bool passed = argc == 2 && infer::fuzz::soak_for(infer::fuzz::Seconds(std::stod(argv[1])));
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
