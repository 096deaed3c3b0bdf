#include "support/kernels.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#define INFER_MULTIPLIES_BYTES
#include "backends/cpu/simd/targets.h"

// This must come after the choice of targets.
#include <hwy/targets.h>

namespace infer::test {
namespace {

/// A tensor like `model`, full of large numbers, that ends where its memory does.
Tensor fenced_like(const Tensor& model) {
  if (!is_plain(model.dtype())) return Tensor::zeros(model.dtype(), model.shape());
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t room = round_up(static_cast<int64_t>(model.byte_size()), page);
  auto* const start = static_cast<std::byte*>(
      mmap(nullptr, room + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start, room, PROT_READ | PROT_WRITE);
  std::memset(start, 0x7B, room);
  return Tensor::borrow(start + room - model.byte_size(), model.dtype(), model.shape(), {},
                        [=] { munmap(start, room + page); });
}

}  // namespace

void for_each_instruction_set(const std::function<void()>& work) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    // The files that are not compiled for VNNI take the set below it, as on a real processor.
    hwy::SetSupportedTargetsForTest(target == HWY_AVX3_DL ? target | HWY_AVX3 : target);
    work();
  }
}

std::vector<std::string> expect_kernels_match_reference(const Wiring& wiring, const Tensors& inputs,
                                                        Tolerance tolerance,
                                                        std::source_location caller) {
  std::vector<Shape> shapes;
  Tensors fenced;
  for (const Tensor& input : inputs) {
    shapes.push_back(input.shape());
    fenced.emplace_back(fenced_like(input)).assign(input);
  }
  const testing::ScopedTrace trace(caller.file_name(), static_cast<int>(caller.line()),
                                   cat("on inputs ", join(shapes, ", ")));
  const Tensors expected = reference(wiring, inputs);
  std::vector<std::string> kernels;
  const auto run = [&](int threads) {
    Tensors outputs;
    for (const Tensor& output : expected) outputs.push_back(fenced_like(output));
    Runner runner(wiring, inputs, {.threads = threads});
    runner.run(fenced, outputs);
    kernels = runner.kernels();
    return outputs;
  };
  for_each_instruction_set([&] {
    const Tensors alone = run(1);
    EXPECT_EQ(std::ranges::count(kernels, "reference"), 0) << join(kernels, ", ");
    EXPECT_TRUE(are_close(alone, expected, tolerance));
    for (const int threads : {2, 5}) {
      EXPECT_TRUE(std::ranges::equal(run(threads), alone, have_same_bits)) << threads << " threads";
    }
  });
  return kernels;
}

}  // namespace infer::test
