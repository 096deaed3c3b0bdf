#include <dlfcn.h>
#include <gtest/gtest.h>

#include "core/job.h"
#include "ops/iota.h"
#include "ops/matmul.h"

namespace infer {
namespace {

TEST(Plugin, SharesOperatorTypesAndTheCurrentJob) {
  void* plugin = dlopen(PROBE_PLUGIN, RTLD_NOW);
  ASSERT_NE(plugin, nullptr) << dlerror();

  const auto is_matmul = reinterpret_cast<bool (*)(const Op&)>(dlsym(plugin, "is_matmul"));
  EXPECT_TRUE(is_matmul(MatMul{}));
  EXPECT_FALSE(is_matmul(Iota{}));

  const auto current_heap = reinterpret_cast<const Heap* (*)()>(dlsym(plugin, "current_heap"));
  const std::shared_ptr<Heap> heap = Heap::create();
  const Job job(*heap);
  EXPECT_EQ(current_heap(), heap.get());
}

}  // namespace
}  // namespace infer
