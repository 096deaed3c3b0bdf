#include "backends/cpu/onednn.h"

#include <oneapi/dnnl/dnnl_threadpool.h>

#include <oneapi/dnnl/dnnl_threadpool.hpp>

#include "backends/cpu/float_mode.h"
#include "core/job.h"

namespace infer::cpu::onednn {
namespace {

class PoolAdapter final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit PoolAdapter(const Threads& threads) : threads_(threads) {}

  int get_num_threads() const override { return threads_.count(); }
  bool get_in_parallel() const override { return Threads::is_in_task(); }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    const Job uninterrupted(Job::heap());  // oneDNN is not written to have exceptions pass through.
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
    const KernelFloatMode mode;
    PoolAdapter pool(threads);
    dnnl_threadpool_interop_set_max_concurrency(threads.count());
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
