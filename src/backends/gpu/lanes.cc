#include "backends/gpu/lanes.h"

namespace infer::gpu {
namespace {

constexpr std::string_view kStart = R"(
  const int lane = THREAD / LANE_STEP % LANES;
  const idx wanted_line =
      GROUP * (THREADS / LANES) + (LANE_STEP == 1 ? THREAD / LANES : THREAD % LANE_STEP);
  const bool is_live = wanted_line < LINES;
  const idx line = LESSER(wanted_line, LINES - 1);
#define ALONG_LINE(i, end) _Pragma("unroll 4") for (idx i = lane; i < (end); i += LANES)
#define FOLD_LANES(statement) \
  BARRIER; \
  for (int gap = LANES / 2; gap > 0; gap /= 2) { \
    const int other = THREAD + gap * LANE_STEP; \
    if (lane < gap) statement; \
    BARRIER; \
  }
#define JOIN_LANES(Type, value, COMBINE) \
  LOCAL Type all_##value[THREADS]; \
  all_##value[THREAD] = value; \
  FOLD_LANES(all_##value[THREAD] = COMBINE(all_##value[THREAD], all_##value[other])); \
  value = all_##value[THREAD - lane * LANE_STEP]
#define SUM(a, b) ((a) + (b))
)";

/// It does not depend on the device, so that all run the same kernels and add in the same order.
int64_t lanes_for(int64_t count, int64_t length, bool is_dense) {
  constexpr int64_t kThreadsThatFillAGpu = 1 << 16;
  constexpr int64_t kNeighbours = 32;  // So many read a whole line of the cache together.
  const auto up_to_neighbours = [&](int64_t size) {
    return static_cast<int64_t>(std::bit_ceil<std::uint64_t>(std::min(size, kNeighbours)));
  };
  const int64_t most = is_dense ? kThreads : kThreads / up_to_neighbours(count);
  int64_t lanes = is_dense ? up_to_neighbours(length) : 1;
  while (lanes < most && count * lanes < kThreadsThatFillAGpu && 8 * lanes < length) lanes *= 2;
  return lanes;
}

}  // namespace

void add_lines(Binder& binder, std::string_view name, Code& code, int64_t count, int64_t length,
               bool is_dense, std::string_view body) {
  const int64_t lanes = lanes_for(count, length, is_dense);
  code.number("LINES", count);
  code.number("LANES", lanes);
  code.number("LANE_STEP", is_dense ? 1 : kThreads / lanes);
  binder.add_groups(name, code, ceil_div(count, kThreads / lanes), cat(kStart, body));
}

}  // namespace infer::gpu
