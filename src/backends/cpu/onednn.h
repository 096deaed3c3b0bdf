#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "backends/cpu/threads.h"

// oneDNN, on our own thread pool.
namespace infer::cpu::onednn {

const dnnl::engine& engine();

inline dnnl::memory memory_at(const dnnl::memory::desc& description, const void* data) {
  return {description, engine(), const_cast<void*>(data)};
}

/// Exact float32, repeatable, and with scratch memory from the caller, without which one primitive
/// cannot run on several threads at once.
dnnl::primitive_attr attributes();

/// Runs `work`, in which primitives are created, or executed on these threads. Its errors
/// become ours.
void with_threads(const Threads& threads, const std::function<void(dnnl::stream&)>& work);

}  // namespace infer::cpu::onednn
