#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

// The characters of a tensor's strings lie outside its block. These keep them under the memory
// limit, without which a few copies or joins could fill any machine.
namespace infer {

/// Empty strings, from the job's heap.
std::shared_ptr<void> allocate_strings(std::int64_t count);

/// Sets an element, and charges for its characters until its tensor goes.
void copy_element(std::string& to, const std::string& from);

template <class T>
void copy_element(T& to, const T& from) {
  to = from;
}

}  // namespace infer
