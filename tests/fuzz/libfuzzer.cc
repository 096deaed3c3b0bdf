// Joins a fuzz target to libFuzzer. The last argument is the folder of the corpus, which gets the
// target's seeds.

#include <algorithm>
#include <span>

#include "fuzz/target.h"
#include "support/files.h"

using std::uint8_t;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  if (!is_directory(corpus)) return 0;
  for (int number = 0; const std::string& seed : infer::fuzz::seeds()) {
    infer::test::write_file(corpus / ("seed" + std::to_string(number++)), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  infer::fuzz::exercise({data, data + size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  infer::fuzz::Dice dice(seed);
  if (dice.one_in(4)) return LLVMFuzzerMutate(data, size, room);
  const std::string changed = infer::fuzz::mutate({data, data + size}, dice);
  return changed.size() > room ? size : std::ranges::copy(changed, data).out - data;
}
// NOLINTEND(readability-identifier-naming)
