#pragma once

#include "backends/gpu/gpu.h"
#include "backends/gpu/result.h"

namespace infer::gpu {

/// Fits one node to sizes: it has the operands, and collects the commands that make the launch.
class Binder {
 public:
  /// Asks a library for a routine with this ending.
  using Request = std::function<Routine(Driver&, const Ending&)>;

  Binder(Gpu& gpu, bool allows_tf32, const Op& op, Sizes sizes, std::vector<Operand> inputs,
         Result result)
      : op(op),
        sizes(sizes),
        inputs(std::move(inputs)),
        result(std::move(result)),
        gpu_(gpu),
        allows_tf32_(allows_tf32) {}

  const Traits& traits() const { return gpu_.traits(); }
  Precision precision() const { return {result.dtype, allows_tf32_}; }

  /// A row-major array that lasts while the launch runs.
  Operand scratch(DType dtype, const Shape& shape);
  /// A copy of a contiguous tensor, which lasts as long as the launch.
  Operand table(const Tensor& values);

  /// Runs `body` in this many groups.
  void add_groups(std::string_view name, Code& code, int64_t groups, std::string_view body);
  /// Runs `body` for each `at` below `count`, in a thread of its own.
  void add_each(std::string_view name, Code& code, int64_t count, std::string_view body);
  /// Puts each element of `source`, which broadcasts, through a result.
  void add_map(const Operand& source, const Result& to);

  /// Has a library compute the result from these operands, if one can. Then the commands that are
  /// added next run only where a buffer is not aligned as the library needs.
  void try_library(const std::vector<Operand>& operands, const Request& request);

  /// For reports.
  void set_method(std::string_view method) { method_ = method; }

  Launch finish(std::vector<int> overwritable_inputs) &&;

  const Op& op;  ///< Without its epilogue.
  const Sizes sizes;
  std::vector<Operand> inputs;
  Result result;

 private:
  struct Part {
    std::string name;
    std::string text;
    Work work;
    std::vector<Origin> origins;
  };
  class Sequence;

  Gpu& gpu_;
  bool allows_tf32_;
  std::vector<Part> parts_;
  std::vector<Part> library_parts_;
  std::string_view method_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace infer::gpu
