// What code from a newer GCC expects of libstdc++, and GCC 12's lacks.

#include <cxxabi.h>

#include <exception>
#include <ios>
#include <string>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

/// Called when an exception leaves a `noexcept` function.
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  abi::__cxa_begin_catch(exception);
  std::terminate();
}

/// <iostream> mentions this, and never calls it, to demand a library that sets up `std::cout`.
extern "C" void _ZSt21ios_base_library_initv() {}
static const std::ios_base::Init streams;

template void std::string::_M_replace_cold(char*, size_type, const char*, size_type, size_type);

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
