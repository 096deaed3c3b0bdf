#include "backends/gpu/binder.h"

#include <utility>

namespace infer::gpu {

/// Commands that lack only their addresses.
class Binder::Sequence {
 public:
  Sequence(Gpu& gpu, std::vector<Part> parts) : gpu_(gpu), parts_(std::move(parts)) {}

  void compile() {
    std::call_once(compiled_, [&] {
      works_.clear();
      for (const Part& part : parts_) {
        Work work = part.work;
        if (!work.routine) work.program = &gpu_.program(part.text, part.name);
        works_.push_back(std::make_shared<const Work>(std::move(work)));
      }
      for (Part& part : parts_) part.text = std::string();
    });
  }

  bool starts_aligned(const Frame& frame) const {
    return std::ranges::all_of(parts_[0].origins, [&](const Origin& origin) {
      return origin.in(frame).offset % gpu_.traits().routine_alignment == 0;
    });
  }

  void launch(const Frame& frame) {
    compile();
    for (size_t index = 0; index < parts_.size(); ++index) {
      Command command{works_[index]};
      command.buffers.reserve(parts_[index].origins.size() + 1);
      for (const Origin& origin : parts_[index].origins) {
        command.buffers.push_back(origin.in(frame));
      }
      gpu_.launch(std::move(command), frame);
    }
  }

 private:
  Gpu& gpu_;
  std::vector<Part> parts_;
  std::once_flag compiled_;
  std::vector<std::shared_ptr<const Work>> works_;
};

Operand Binder::scratch(DType dtype, const Shape& shape) {
  constexpr int64_t kAlignment = 64;
  const int64_t start = round_up(scratch_bytes_, kAlignment);
  scratch_bytes_ = checked_add(start, checked_mul(volume(shape), size_of(dtype)));
  return {dtype, shape, row_major_strides(shape), {Origin::Kind::Scratch, 0, start}};
}

Operand Binder::table(const Tensor& values) {
  const Buffer buffer = gpu_.allocate(values.byte_size());
  gpu_.with_driver(
      [&](Driver& driver) { driver.write(values.data(), {buffer.get()}, values.byte_size()); });
  return {values.dtype(), values.shape(), values.strides(), {Origin::Kind::Held, 0, 0, buffer}};
}

void Binder::add_groups(std::string_view name, Code& code, int64_t groups, std::string_view body) {
  if (groups > INT32_MAX) unsupported("it needs ", groups, " groups of threads, which is too many");
  code.reach(groups * kThreads);
  // A dialect may have a function of the bare name.
  std::string own_name = cat("infer_", name);
  std::string text = code.text(own_name, body);
  parts_.push_back({std::move(own_name),
                    std::move(text),
                    {nullptr, groups, code.packed_numbers(), code.may_fault()},
                    code.origins()});
}

void Binder::add_each(std::string_view name, Code& code, int64_t count, std::string_view body) {
  const std::string start =
      cat("  const idx at = GROUP * THREADS + THREAD;\n  if (at >= ", code.number(count),
          ") return;\n");
  add_groups(name, code, ceil_div(count, kThreads), cat(start, body));
}

void Binder::add_map(const Operand& source, const Result& to) {
  Code code;
  to.define_store(code);
  code.define("SOURCE", code.element(source.broadcast(to.output.shape), "at"));
  add_each("map", code, volume(to.output.shape), "  STORE(at, SOURCE);\n");
}

void Binder::try_library(const std::vector<Operand>& operands, const Request& request) {
  const auto has_other_type = [&](const Operand& operand) { return operand.dtype != result.dtype; };
  if (std::ranges::count(traits().library_types, result.dtype) == 0 ||
      std::ranges::any_of(operands, has_other_type)) {
    return;
  }
  for (const auto& [ending, extra, rest] : result.splits()) {
    Routine routine = gpu_.with_driver([&](Driver& driver) { return request(driver, ending); });
    if (!routine) continue;
    const bool is_all = rest.expression.code.empty() && rest.output.is_dense();
    const Operand target = is_all ? rest.output : scratch(rest.dtype, rest.output.shape);
    Part& call = parts_.emplace_back(Part{.work = {.routine = std::move(routine)}});
    for (const Operand& operand : operands) call.origins.push_back(operand.origin);
    call.origins.push_back(target.origin);
    for (const Operand& operand : extra) call.origins.push_back(operand.origin);
    if (!is_all) add_map(target, rest);
    library_parts_ = std::exchange(parts_, {});
    return;
  }
}

Launch Binder::finish(std::vector<int> overwritable_inputs) && {
  const auto bytes = static_cast<size_t>(scratch_bytes_);
  const auto generated = std::make_shared<Sequence>(gpu_, std::move(parts_));
  if (library_parts_.empty()) {
    generated->compile();
    return {[generated](const Frame& frame) { generated->launch(frame); }, bytes, method_,
            std::move(overwritable_inputs)};
  }
  const std::string_view name = library_parts_[0].work.routine.name;
  const auto library = std::make_shared<Sequence>(gpu_, std::move(library_parts_));
  library->compile();
  return {[generated, library](const Frame& frame) {
            (library->starts_aligned(frame) ? library : generated)->launch(frame);
          },
          bytes, name};
}

}  // namespace infer::gpu
