#include "backends/gpu/driver.h"

#include <cstring>

namespace infer::gpu {

void Command::pack_arguments(std::vector<std::byte>& arguments) const {
  arguments.resize(buffers.size() * sizeof(int64_t));
  for (size_t index = 0; index < buffers.size(); ++index) {
    const auto offset = static_cast<int64_t>(buffers[index].offset);
    std::memcpy(&arguments[index * sizeof offset], &offset, sizeof offset);
  }
  arguments.insert(arguments.end(), work->numbers.begin(), work->numbers.end());
}

bool Command::operator==(const Command& other) const {
  const auto fields = [](const Work& own) {
    return std::tie(own.program, own.groups, own.numbers);
  };
  return buffers == other.buffers &&
         (work == other.work || (work->program && fields(*work) == fields(*other.work)));
}

}  // namespace infer::gpu
