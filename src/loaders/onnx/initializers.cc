#include "loaders/onnx/initializers.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <future>
#include <numeric>

#include "core/job.h"

namespace infer::onnx {

std::vector<Initializer> read_initializers(const pb::GraphProto& graph, TensorDecoder& tensors,
                                           int threads) {
  struct Reading {
    double elements;
    int index;
  };
  std::vector<Reading> readings;
  double total = 0;
  for (const pb::TensorProto& proto : graph.initializer()) {
    const double elements = std::accumulate(
        proto.dims().begin(), proto.dims().end(), 1.0, [](double product, int64_t size) {
          return std::min(product * double(std::max<int64_t>(size, 1)), 1e18);
        });
    readings.push_back({elements, static_cast<int>(readings.size())});
    total += elements;
  }
  // With the largest first, the threads end together.
  std::ranges::stable_sort(readings, std::greater{}, &Reading::elements);

  std::vector<Initializer> constants(readings.size());
  std::atomic<size_t> next = 0;
  const auto read = [&, &heap = Job::heap(), cancellation = Job::cancellation()] {
    const Job job(heap, cancellation);
    for (size_t turn = next++; turn < readings.size(); turn = next++) {
      const int index = readings[turn].index;
      try {
        constants[index].constant = tensors.decode_weight(graph.initializer(index));
      } catch (...) {
        constants[index].error = std::current_exception();
      }
    }
  };
  // A thread must repay its start, and a few take all the memory's bandwidth.
  constexpr double kElementsForThread = 1 << 19;
  constexpr int kMostThreads = 4;
  std::vector<std::future<void>> helpers;
  for (int count = 2;
       count <= std::min(threads, kMostThreads) && count * kElementsForThread < total; ++count) {
    helpers.push_back(std::async(read));
  }
  read();
  for (std::future<void>& helper : helpers) helper.get();
  return constants;
}

}  // namespace infer::onnx
