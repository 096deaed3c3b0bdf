#pragma once

#include <bit>
#include <cstddef>

namespace infer {

constexpr std::size_t combine_hashes(std::size_t seed, std::size_t next) {
  return (std::rotl(seed, 23) ^ next) * 0x9E3779B97F4A7C15;
}

}  // namespace infer
