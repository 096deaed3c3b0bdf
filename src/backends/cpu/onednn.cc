#include "backends/cpu/onednn.h"

#include <oneapi/dnnl/dnnl_threadpool.h>

#include <unistd.h>

#include <oneapi/dnnl/dnnl_threadpool.hpp>

#include "core/float_mode.h"
#include "core/job.h"
#include "infer/stop_check.h"

namespace infer::cpu::onednn {
namespace {

/// oneDNN splits its sums by the number of threads, so it is told a number that is fixed for the
/// machine. Our threads, however many, share out the parts.
int part_count() {
  constexpr long kMostParts = 64;
  static const auto count =
      static_cast<int>(std::clamp(sysconf(_SC_NPROCESSORS_CONF), 1L, kMostParts));
  return count;
}

class PoolAdapter final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit PoolAdapter(const Threads& threads) : threads_(threads) {}

  int get_num_threads() const override { return part_count(); }
  bool get_in_parallel() const override { return Threads::is_in_task(); }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    // oneDNN is not written to have exceptions pass through.
    const Job uninterrupted(Job::heap());
    const StopCheck unstopped([] { return false; });
    threads_.for_each(count, [&](int64_t index, int) { task(static_cast<int>(index), count); });
  }

 private:
  Threads threads_;
};

}  // namespace

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

dnnl::primitive_attr attributes() {
  dnnl::primitive_attr result;
  result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  result.set_fpmath_mode(dnnl::fpmath_mode::strict);
  result.set_deterministic(true);
  return result;
}

void with_threads(const Threads& threads, const std::function<void(dnnl::stream&)>& work) {
  try {
    const FloatMode mode(FloatMode::Denormals::Flushed);
    PoolAdapter pool(threads);
    dnnl_threadpool_interop_set_max_concurrency(part_count());
    dnnl::stream stream = dnnl::threadpool_interop::make_stream(engine(), &pool);
    work(stream);
    stream.wait();
  } catch (const dnnl::error& error) {
    throw Error(cat("oneDNN: ", error.what()), error.status == dnnl_out_of_memory
                                                   ? Error::Kind::OutOfMemory
                                                   : Error::Kind::Unsupported);
  }
}

}  // namespace infer::cpu::onednn
