#include "runtime/host_kernel.h"

#include "core/interpreter.h"

namespace infer {
namespace {

class HostKernel final : public Kernel {
 public:
  HostKernel(const Backend& device, const Node& node) : device_(device), op_(node.op) {
    for (const Value& input : node.inputs) inputs_.push_back({input.dtype(), input.shape()});
    for (const Fact& output : node.outputs) outputs_.push_back({output.dtype, output.shape});
  }

  std::string name() const override { return "reference"; }

  Launch bind(const BoundOperands& operands) const override {
    return {[this, sizes = operands.sizes, input_types = types_of(inputs_, operands.sizes),
             output_types = types_of(outputs_, operands.sizes)](const Frame& frame) {
      std::vector<Tensor> inputs;
      for (const TensorType& type : input_types) {
        inputs.push_back(device_.download(frame.inputs[inputs.size()], type));
      }
      const std::vector<Tensor> outputs = evaluate(op_, inputs, output_types, sizes);
      for (size_t index = 0; index < outputs.size(); ++index) {
        device_.write(outputs[index], frame.outputs[index]);
      }
    }};
  }

 private:
  const Backend& device_;
  Op op_;
  Facts inputs_;
  Facts outputs_;
};

}  // namespace

std::unique_ptr<Kernel> make_host_kernel(const Backend& device, const Node& node) {
  return std::make_unique<HostKernel>(device, node);
}

}  // namespace infer
