#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace infer {

constexpr std::size_t combine_hashes(std::size_t seed, std::size_t next) {
  return (std::rotl(seed, 23) ^ next) * 0x9E3779B97F4A7C15;
}

/// Output number `count` of the SplitMix64 generator that starts at `key`. Unlike a combined hash,
/// it passes for random in every bit.
constexpr std::uint64_t random_bits(std::uint64_t key, std::uint64_t count) {
  std::uint64_t bits = key + (count + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

}  // namespace infer
