// INFER_RANDOM_GRAPHS=20000 runs more graphs, and INFER_FIRST_SEED=123 starts at another.
// INFER_TEST_DEVICE=opencl runs the optimized ones there.

#include "optim/random_graph.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <random>

#include "backends/registry.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

unsigned setting(const char* name, unsigned fallback) {
  const char* const text = std::getenv(name);
  return text ? std::stoul(text) : fallback;
}

double largest_magnitude(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  float largest = 0;
  for (const float value : dense.values<float>()) largest = std::max(largest, std::abs(value));
  return largest;
}

/// Shapes that differ in an axis or two, so that plans are reused.
std::vector<Shape> related_shapes(std::mt19937& random) {
  constexpr std::array kSizes{1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 7, 9, 17};
  Shape shape(1 + random() % 4);
  for (int64_t& size : shape) size = kSizes[random() % kSizes.size()];
  std::vector<Shape> shapes{shape};
  for (int call = 0; call < 2; ++call) {
    int64_t& size = shape[random() % shape.size()];
    size = random() % 16 == 0 ? 0 : size + 1 + static_cast<int64_t>(random() % 2);
    shapes.push_back(shape);
  }
  return shapes;
}

void check_graph(unsigned seed, std::set<std::string>& rules) {
  std::mt19937 random(seed);
  // The examples are single numbers, and tell a runner only the types of the outputs.
  const Wiring wiring = [seed](Inputs x) {
    return x[0].rank() == 0 ? Values(3, x[0]) : random_graph(seed, x);
  };
  const Tensors examples(3, random_floats({}));
  Runner plain(wiring, examples, {.optimize = false});
  const char* const device = std::getenv("INFER_TEST_DEVICE");
  Runner optimized(wiring, examples, {.device = open_device(device ? device : "cpu", 2)});
  for (const Shape& shape : related_shapes(random)) {
    SCOPED_TRACE(to_string(shape));
    Tensors inputs{random_floats(shape, random()), random_floats(shape, random())};
    if (random() % 4 == 0) inputs.push_back(Tensor::scalar(1.25F));
    const Tensors unoptimized = plain.run(inputs);
    const Tensors expected = is_impure_graph(seed) ? unoptimized : reference(wiring, inputs);
    for (Runner* runner : {&plain, &optimized}) {
      const Tensors actual = runner == &plain ? unoptimized : runner->run(inputs);
      for (size_t i = 0; i < expected.size(); ++i) {
        const Tolerance tolerance{0, 1e-4 * std::max(1.0, largest_magnitude(expected[i]))};
        ASSERT_TRUE(is_close(actual[i], expected[i], tolerance))
            << "output " << i << " after " << join(runner->patches(), ", ");
      }
    }
    ASSERT_THAT(optimized.declined(), testing::Each(testing::Not(testing::HasSubstr("cut short"))))
        << "some rules undo each other: " << join(optimized.patches(), ", ");
    for (const std::string& patch : optimized.patches()) {
      rules.insert(patch.substr(0, patch.find(' ')));
    }
  }
}

TEST(RandomGraphs, ComputeTheSameOptimizedOrNot) {
  const unsigned first = setting("INFER_FIRST_SEED", 0);
  const unsigned count = setting("INFER_RANDOM_GRAPHS", 600);
  std::set<std::string> rules;
  for (unsigned seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(cat("seed ", seed));
    EXPECT_NO_THROW(check_graph(seed, rules));
  }
  if (count < 600 || std::getenv("INFER_TEST_DEVICE")) return;
  for (const char* rule :
       {"change-axes",           "change-carried-axes", "compact-constants", "drop-no-op",
        "fold-constants",        "fuse-attention",      "fuse-chain",        "fuse-conv-and-window",
        "fuse-dequantized",      "fuse-epilogue",       "fuse-gelu",         "fuse-gelu-tanh",
        "fuse-hard-swish",       "fuse-layer-norm",     "fuse-mean",         "fuse-rms-norm",
        "fuse-rotary-embedding", "fuse-silu",           "fuse-softmax",      "keep-levels-wide",
        "merge-casts",           "merge-duplicates",    "merge-padding",     "merge-reshapes",
        "merge-siblings",        "merge-slices",        "merge-views",       "move-before-copy",
        "push-gather-up",        "push-slice-up",       "prefer-group-norm", "scatter-as-concat",
        "scatter-as-where",      "share-key-heads",     "sink-broadcast",    "split-reduction"}) {
    EXPECT_TRUE(rules.contains(rule)) << "no graph exercised " << rule;
  }
}

}  // namespace
}  // namespace infer::test
