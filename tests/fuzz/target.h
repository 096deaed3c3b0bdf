#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>
#include <string>
#include <vector>

// What a fuzz target defines. `driver.cc` makes a seeded program of it, and `libfuzzer.cc` one that
// coverage guides. A case is a string of bytes.
namespace infer::fuzz {

/// The same choices for the same seed, with any standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}

  int below(std::size_t count) { return static_cast<int>(bits_() % count); }
  bool one_in(int count) { return below(count) == 0; }
  template <class Range>
  decltype(auto) pick(Range&& items) {
    return items[below(std::size(items))];
  }

 private:
  std::mt19937_64 bits_;
};

/// Valid cases, which must run without an error.
const std::vector<std::string>& seeds();
std::string mutate(const std::string& bytes, Dice& dice);
/// Returns the message of the `Error` that the case gives, if any. Anything else is a finding.
std::string exercise(const std::string& bytes);
std::string describe(const std::string& bytes);

}  // namespace infer::fuzz
