// What only CUDA's driver asks of the shared code, on an OpenCL device that plays its part: it
// records batches, and has libraries that take endings and want their operands aligned.

#include <gmock/gmock.h>

#include <fstream>

#include "backends/gpu/gpu_backend.h"
#include "backends/opencl/opencl_driver.h"
#include "ops/attention.h"
#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "runtime/executor.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;
using gpu::Command;
using gpu::Ending;
using testing::ElementsAre;

struct Log {
  int compiled = 0;
  int recorded = 0;
  int updated = 0;
  int replayed = 0;
  std::vector<Ending> routines_run;
};

class PlayingDriver final : public gpu::Driver {
 public:
  explicit PlayingDriver(Log& log) : log_(log) { traits_.routine_alignment = 16; }

  const gpu::Traits& traits() const override { return traits_; }
  void* allocate(size_t bytes) override { return real_->allocate(bytes); }
  void release(void* buffer) noexcept override { real_->release(buffer); }
  void write(const void* from, Address to, size_t bytes) override { real_->write(from, to, bytes); }
  void read(std::span<const Download> downloads) override { real_->read(downloads); }
  void finish() override { real_->finish(); }
  std::string compile(const std::string& text) const override {
    ++log_.compiled;
    return real_->compile(text);
  }
  std::unique_ptr<gpu::Program> load(const std::string& binary, const std::string& name) override {
    return real_->load(binary, name);
  }
  void launch(const Command& command) override { real_->launch(command); }

  std::unique_ptr<gpu::Recording> record(std::span<const Command> commands) override {
    ++log_.recorded;
    return std::make_unique<Tape>(*this, commands);
  }

  /// Like cuBLASLt, it does not rectify.
  gpu::Routine multiply(const gpu::MatrixProduct& p) override {
    if (p.ending.rectifies) return {};
    const auto layout = [&](const gpu::MatrixProduct::Matrix& x, int64_t rows, int64_t columns) {
      return Strided{{p.batches, rows, columns},
                     {x.batch_step, x.is_transposed ? 1 : x.pitch, x.is_transposed ? x.pitch : 1}};
    };
    return by_reference({layout(p.left, p.rows, p.depth), layout(p.right, p.depth, p.columns)},
                        p.ending, [](Inputs x) { return matmul(x[0], x[1]); });
  }

  gpu::Routine convolve(const gpu::Convolution& c) override {
    Conv conv{{.channels_last = true}, c.image.back() / c.filters.back()};
    for (size_t i = 0; i < c.strides.size(); ++i) {
      conv.window.axes.push_back(
          {c.filters[1 + i], c.strides[i], c.dilations[i], c.pads_before[i], c.pads_after[i]});
    }
    return by_reference({dense(c.image), dense(c.filters)}, c.ending,
                        [conv](Inputs x) { return wire(conv, {x[0], move_axis(x[1], -1, 1)}); });
  }

  gpu::Routine attend(const gpu::PlainAttention& a) override {
    const Permutation swap = Permutation::move(4, 1, 2);
    EXPECT_TRUE(is_row_major(swap(a.operands[3].shape), swap(a.operands[3].strides)));
    return by_reference({a.operands.begin(), a.operands.end() - 1}, {},
                        [scale = a.scale](Inputs x) { return wire(Attention{scale}, x); });
  }

 private:
  struct Tape final : gpu::Recording {
    Tape(PlayingDriver& owner, std::span<const Command> all)
        : driver(owner), commands(all.begin(), all.end()) {}

    void update(size_t number, const Command& command) override {
      EXPECT_TRUE(command.work->program && command.work->program == commands[number].work->program);
      ++driver.log_.updated;
      commands[number] = command;
    }
    void replay() override {
      ++driver.log_.replayed;
      for (const Command& command : commands) driver.launch(command);
    }

    PlayingDriver& driver;
    std::vector<Command> commands;
  };

  static Strided dense(const Shape& shape) { return {shape, row_major_strides(shape)}; }

  Tensor floats_at(Address address, const Strided& layout) {
    EXPECT_EQ(address.offset % 16, 0);
    int64_t extent = 1;
    for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
      extent += (layout.shape[axis] - 1) * layout.strides[axis];
    }
    const Download download{address, Tensor::uninitialized(DType::F32, {extent})};
    read({&download, 1});
    return download.to.view(layout.shape, layout.strides).clone();
  }

  gpu::Routine by_reference(const std::vector<Strided>& layouts, Ending ending,
                            const Wiring& core) {
    return {"played", [=, this](std::span<const Address> buffers) {
              log_.routines_run.push_back(ending);
              Tensors operands;
              for (const Strided& layout : layouts) {
                operands.push_back(floats_at(buffers[operands.size()], layout));
              }
              Tensor y = reference(core, operands)[0];
              const auto add = [&](Address address, const Shape& shape) {
                y = reference([](Inputs x) { return x[0] + x[1]; },
                              {y, floats_at(address, dense(shape))})[0];
              };
              if (ending.adds_bias) add(buffers[layouts.size() + 1], {y.shape().back()});
              if (ending.adds_residual) add(buffers.back(), y.shape());
              if (ending.rectifies) {
                y = reference([](Inputs x) { return apply(Fn::Max, x[0], 0); }, {y})[0];
              }
              write(y.contiguous().data(), buffers[layouts.size()], y.byte_size());
            }};
  }

  Log& log_;
  std::unique_ptr<gpu::Driver> real_ = opencl::open_driver(0);
  gpu::Traits traits_ = real_->traits();
};

class SharedCode : public testing::Test {
 protected:
  std::unique_ptr<Backend> backend(const fs::path& cache = gpu::BinaryCache::usual_folder()) {
    return gpu::make_backend(
        std::make_shared<gpu::Gpu>(std::make_unique<PlayingDriver>(log), cache));
  }

  /// Returns the endings of the routines that ran.
  std::vector<Ending> expect_right(const Wiring& wiring, const Tensors& inputs,
                                   const fs::path& cache = gpu::BinaryCache::usual_folder()) {
    Runner runner(wiring, inputs, {.device = backend(cache)});
    EXPECT_TRUE(are_close(runner.run(inputs), reference(wiring, inputs), {1e-4, 1e-4}));
    return std::exchange(log.routines_run, {});
  }

  Log log;
};

Value relu(Value x) { return apply(Fn::Max, x, 0); }

TEST_F(SharedCode, GivesALibraryAsMuchOfAnEpilogueAsItTakes) {
  const Tensors inputs{random_floats({2, 10, 12}), random_floats({2, 10, 12}, 2)};
  const auto product = [](Inputs x) { return matmul(x[0], weight(x[0], {12, 12})); };
  EXPECT_THAT(
      expect_right([&](Inputs x) { return relu(product(x) + x[1] + weight(x[0], {12})); }, inputs),
      ElementsAre(Ending{true, true, false}));
  const auto reads_the_bare_product = [&](Inputs x) {
    const Value y = product(x);
    return (y + weight(x[0], {12})) * y;
  };
  EXPECT_THAT(expect_right(reads_the_bare_product, inputs), ElementsAre(Ending{}));
  EXPECT_THAT(expect_right([](Inputs x) { return matmul(x[0], transpose_matrices(x[1])); }, inputs),
              ElementsAre(Ending{}));

  const Conv conv{{{{.size = 3, .dilation = 2, .pad_before = 1, .pad_after = 3}}, true}, 2};
  const auto block = [&](Inputs x) {
    return relu(wire(conv, {x[0], weight(x[0], {12, 6, 3})}) + weight(x[0], {12}) + x[1]);
  };
  EXPECT_THAT(expect_right(block, inputs), ElementsAre(Ending{true, true, true}));
}

TEST_F(SharedCode, GivesALibraryAttentionWithNoMask) {
  const Tensors inputs{random_floats({2, 5, 4, 8}), random_floats({2, 2, 7, 8}, 2)};
  const auto attention = [](Inputs x) {
    return wire(Attention{0.5}, {swap_heads_and_positions(x[0]), x[1], x[1]});
  };
  EXPECT_THAT(expect_right(attention, inputs), ElementsAre(Ending{}));
}

TEST_F(SharedCode, KeepsOperandsThatAreNotAlignedFromALibrary) {
  const auto from_column = [](int64_t start) {
    return [=](Inputs x) { return matmul(slice(x[0], 1, start, 72), weight(x[0], {72, 40})); };
  };
  EXPECT_EQ(expect_right(from_column(4), {random_floats({37, 76})}).size(), 1);
  EXPECT_EQ(expect_right(from_column(1), {random_floats({37, 76})}).size(), 0);
}

TEST_F(SharedCode, ReplaysOneRecordingForAllOfADecodersSteps) {
  const auto step = [](Inputs x) {
    const Value cache = concat({x[1], exp(x[0])}, 2);
    return Values{exp(wire(Attention{0.5}, {x[0], cache, cache})), cache};
  };
  Tensor cache = random_floats({1, 2, 40, 16});
  Runner runner(step, {random_floats({1, 2, 1, 16}), cache}, {.device = backend()});
  Executor executor(runner.engine());
  const std::vector<StateLink> links{{"1", "1", 2}};
  executor.state() = State(runner.engine().source(), runner.engine().device(), links);
  executor.state().write({{"1", cache}});
  constexpr int kSteps = 40;
  for (unsigned seed = 0; seed < kSteps; ++seed) {
    const Tensor x = random_floats({1, 2, 1, 16}, seed);
    const Tensors expected = reference(step, {x, cache});
    const std::vector<std::string> first{"0"};
    ASSERT_TRUE(is_close(executor.run({{"0", x}}, {first}, {}).at(0), expected[0]));
    cache = expected[1];
  }
  EXPECT_EQ(log.recorded, 1);
  EXPECT_EQ(log.replayed, kSteps - 1);
  EXPECT_LE(log.updated, 3 * kSteps);
}

TEST_F(SharedCode, MendsNothingWhenARunRepeats) {
  const auto layers = [](Inputs x) {
    Value y = x[0];
    for (unsigned seed = 0; seed < 4; ++seed) y = matmul(y, weight(y, {12, 12}, seed));
    return y;
  };
  const Tensors inputs{random_floats({10, 12})};
  Runner runner(layers, inputs, {.device = backend()});
  for (int run = 0; run < 6; ++run) {
    EXPECT_TRUE(are_close(runner.run(inputs), reference(layers, inputs), {1e-4, 1e-4}));
  }
  EXPECT_EQ(log.recorded, 1);
  EXPECT_GE(log.replayed, 4);  // The first run gets new buffers, perhaps in another order.
  EXPECT_EQ(log.updated, 0);
}

TEST_F(SharedCode, CompilesOnceAndAgainIfTheCacheIsDamaged) {
  const fs::path cache = fs::path(testing::TempDir()) / cat("infer-kernels-", getpid());
  const auto run = [&] {
    expect_right([](Inputs x) { return exp(x[0]); }, {random_floats({9})}, cache);
    return std::exchange(log.compiled, 0);
  };
  EXPECT_EQ(run(), 1);
  EXPECT_EQ(run(), 0);
  for (const fs::path& file : fs::recursive_directory_iterator(cache)) {
    if (file.extension() == ".binary") fs::resize_file(file, fs::file_size(file) / 2);
  }
  EXPECT_EQ(run(), 1);
  fs::remove_all(cache);
  std::ofstream(cache) << "not a folder";
  EXPECT_EQ(run(), 1);
  fs::remove(cache);
}

TEST_F(SharedCode, ReusesFreedBuffersAndKeepsOnlySoMany) {
  const auto device = backend();
  const size_t at_first = device->reserved_bytes();
  const void* const first = device->allocate(1'000'000).get();
  EXPECT_EQ(device->allocate(1'000'100).get(), first);
  for (size_t megabytes = 10; megabytes < 90; ++megabytes) device->allocate(megabytes << 20);
  EXPECT_LE(device->reserved_bytes(), at_first + (256 << 20));
  device->trim();
  EXPECT_EQ(device->reserved_bytes(), at_first);
}

}  // namespace
}  // namespace infer::test
