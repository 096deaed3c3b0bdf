// Compiles each kernel in a cache to a cubin for sm_90. It needs no GPU.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "backends/cuda/compiler.h"

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: compile_for_cuda CACHE_FOLDER");
  int count = 0;
  for (const std::filesystem::path& file : std::filesystem::recursive_directory_iterator(argv[1])) {
    if (file.extension() != ".kernel") continue;
    std::cout << file.filename().string() << '\n';
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    if (!infer::cuda::compile(text.str(), 90).starts_with("\177ELF")) {
      throw std::runtime_error("the result is not a cubin");
    }
    ++count;
  }
  std::cout << count << " kernels compiled\n";
  return count > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
