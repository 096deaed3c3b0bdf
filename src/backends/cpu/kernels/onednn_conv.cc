#include "backends/cpu/kernel_table.h"
#include "backends/cpu/onednn.h"
#include "core/symbols.h"
#include "ops/conv.h"

namespace infer::cpu {
namespace {

using onednn::memory_at;
using Description = dnnl::memory::desc;
constexpr auto kF32 = dnnl::memory::data_type::f32;

/// A dense channels-last image. oneDNN lists the channels second, wherever they lie.
Description describe_image(const Shape& shape) {
  const Permutation order = Permutation::move(static_cast<int>(shape.size()), -1, 1);
  return {order(shape), kF32, order(row_major_strides(shape))};
}

/// Filters in the layout that oneDNN chose.
struct Reordered final : WeightForm {
  Reordered(const Tensor& plain, const Description& from, const Description& to,
            dnnl::stream* stream)
      : bytes(Tensor::uninitialized(DType::U8, {static_cast<int64_t>(to.get_size())})) {
    const Tensor dense = plain.contiguous();
    dnnl::memory source = memory_at(from, dense.data());
    dnnl::memory target = memory_at(to, bytes.data());
    dnnl::reorder(source, target).execute(*stream, source, target);
    stream->wait();
  }

  Tensor bytes;
};

/// The convolutions that are left: grouped, transposed, or with filters that are not constant.
class OneDnnConvKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const Window* const window = window_of(site.op);
    return window && window->channels_last && window->axes.size() <= 3 && site.is_f32() &&
           !ends_far_past_its_windows(site.op);
  }

  explicit OneDnnConvKernel(const Site& site) : threads_(site.threads), op_(site.op) {
    const Sizes typical = site.inputs[0].graph().symbols().hints();
    const Shape input = hints(site.inputs[0].shape());
    const Shape output = hints(op_.infer(site.inputs)[0].shape);
    onednn::with_threads(threads_, [&](dnnl::stream& stream) {
      const Description plain = describe_filters(hints(site.inputs[1].shape()));
      const auto& constant = site.inputs[1].constant();
      // oneDNN would choose another layout for each shape, so the first choice is kept for all.
      const Description any(plain.get_dims(), kF32, dnnl::memory::format_tag::any);
      const dnnl::primitive_desc chosen = choose(input, constant ? any : plain, output, typical);
      name_ = cat("oneDNN ", chosen.impl_info_str());
      if (!constant) return;
      layout_ = chosen.weights_desc();
      const std::vector<uint8_t> blob = layout_.get_blob();
      filters_ = constant->form<Reordered>(
          cat("oneDNN ", op_.name(), std::string(blob.begin(), blob.end())), plain, layout_,
          &stream);
    });
  }

  std::string name() const override { return name_; }
  bool holds(int input) const override { return input == 1 && filters_; }

  Launch bind(const BoundOperands& operands) const override {
    dnnl::primitive_desc chosen;
    dnnl::primitive primitive;
    onednn::with_threads(threads_, [&](dnnl::stream&) {
      const Description filters = filters_ ? layout_ : describe_filters(operands.inputs[1].shape);
      chosen = choose(operands.inputs[0].shape, filters, operands.outputs[0], operands.sizes);
      primitive = dnnl::primitive(chosen);
    });
    const auto run = [this, chosen, primitive](const Frame& frame) {
      onednn::with_threads(threads_, [&](dnnl::stream& stream) {
        primitive.execute(
            stream,
            {{DNNL_ARG_SRC, memory_at(chosen.src_desc(), pointer(frame.inputs[0]))},
             {DNNL_ARG_WEIGHTS,
              memory_at(chosen.weights_desc(),
                        filters_ ? filters_->bytes.data() : pointer(frame.inputs[1]))},
             {DNNL_ARG_DST, memory_at(chosen.dst_desc(), pointer(frame.outputs[0]))},
             {DNNL_ARG_SCRATCHPAD, memory_at(chosen.scratchpad_desc(), pointer(frame.scratch))}});
      });
    };
    return {run, chosen.scratchpad_desc().get_size()};
  }

 private:
  static const Window* window_of(const Op& op) {
    if (const auto* conv = op.as<Conv>()) return &conv->window;
    const auto* transposed = op.as<ConvTranspose>();
    return transposed ? &transposed->window : nullptr;
  }

  /// oneDNN refuses to lengthen a transposed convolution's result by a whole stride or more.
  static bool ends_far_past_its_windows(const Op& op) {
    const auto* transposed = op.as<ConvTranspose>();
    for (size_t i = 0; transposed && i < transposed->extra.size(); ++i) {
      const WindowAxis& axis = transposed->window.axes[i];
      if (!ask_less(transposed->extra[i] - axis.pad_after, axis.stride)) return true;
    }
    return false;
  }

  /// Dense filters, which oneDNN wants as groups x outputs x inputs x window.
  Description describe_filters(Shape shape) const {
    const auto* transposed = op_.as<ConvTranspose>();
    const int64_t groups = transposed ? transposed->groups : op_.as<Conv>()->groups;
    shape[0] /= groups;
    shape.insert(shape.begin(), groups);
    const Permutation order =
        Permutation::move(static_cast<int>(shape.size()), 1, transposed ? 2 : 1);
    return {order(shape), kF32, order(row_major_strides(shape))};
  }

  dnnl::primitive_desc choose(const Shape& input, const Description& filters, const Shape& output,
                              const Sizes& sizes) const {
    const auto* transposed = op_.as<ConvTranspose>();
    Shape strides;
    Shape gaps;  // oneDNN counts dilation from zero.
    Shape before;
    Shape after;
    for (const WindowAxis& axis : window_of(op_)->axes) {
      after.push_back(sizes(axis.pad_after) -
                      (transposed ? sizes(transposed->extra[strides.size()]) : 0));
      before.push_back(sizes(axis.pad_before));
      gaps.push_back(axis.dilation - 1);
      strides.push_back(axis.stride);
    }
    const auto make = [&]<class Primitive>(Primitive*,
                                           dnnl::algorithm algorithm) -> dnnl::primitive_desc {
      return typename Primitive::primitive_desc(
          onednn::engine(), dnnl::prop_kind::forward_inference, algorithm, describe_image(input),
          filters, describe_image(output), strides, gaps, before, after, onednn::attributes());
    };
    return transposed ? make(static_cast<dnnl::deconvolution_forward*>(nullptr),
                             dnnl::algorithm::deconvolution_direct)
                      : make(static_cast<dnnl::convolution_forward*>(nullptr),
                             dnnl::algorithm::convolution_direct);
  }

  Threads threads_;
  Op op_;
  std::string name_;
  Description layout_;
  std::shared_ptr<const Reordered> filters_;
};

}  // namespace

const KernelType kOneDnnConv = KernelType::of<OneDnnConvKernel>();

}  // namespace infer::cpu
