#include "ops/conv.h"

#include "backends/gpu/product.h"
#include "backends/gpu/taps.h"

namespace infer::gpu {
namespace {

/// A convolution, or its adjoint.
struct Geometry {
  static std::optional<Geometry> of(const Op& op) {
    if (const auto* conv = product_in<Conv>(op)) return {{conv->window, conv->groups, false}};
    if (const auto* adjoint = op.as<ConvTranspose>()) {
      return {{adjoint->window, adjoint->groups, true}};
    }
    return std::nullopt;
  }

  const Window& window;
  int64_t groups;
  bool is_adjoint;
};

/// The filters with the axes group, output, taps... and channel.
Operand in_groups(Operand filters, const Geometry& conv) {
  filters.shape[0] /= conv.groups;
  filters.strides.insert(filters.strides.begin(), filters.strides[0] * filters.shape[0]);
  filters.shape.insert(filters.shape.begin(), conv.groups);
  return filters.permuted(Permutation::move(filters.rank(), conv.is_adjoint ? 1 : 2, -1));
}

void try_library(Binder& binder, const Window& window) {
  const Operand& image = binder.inputs[0];
  const Operand filters = binder.inputs[1].permuted(Permutation::move(image.rank(), 1, -1));
  if (!image.is_dense() || !filters.is_dense()) return;
  Convolution request{binder.precision(), image.shape, filters.shape, binder.result.output.shape};
  for (const WindowAxis& axis : window.axes) {
    request.strides.push_back(axis.stride);
    request.dilations.push_back(axis.dilation);
    request.pads_before.push_back(binder.sizes(axis.pad_before));
    request.pads_after.push_back(binder.sizes(axis.pad_after));
  }
  binder.try_library({image, filters}, [&](Driver& driver, const Ending& ending) {
    request.ending = ending;
    return driver.convolve(request);
  });
}

/// A product with a row for each pixel of the result. The windows are read where they lie.
void bind_conv(Binder& binder) {
  const Geometry conv = *Geometry::of(binder.op);
  if (binder.op.as<Conv>()) try_library(binder, conv.window);

  const Shape& result = binder.result.output.shape;
  const Operand filters = in_groups(binder.inputs[1], conv);
  const int64_t channels = filters.size(-1);
  Code code;
  code.define("CHANNELS", channels == 1 ? "1" : code.number(channels));
  const Tap tap(code, conv.window, binder.sizes, result, binder.inputs[0].shape, "row",
                "k / CHANNELS", conv.is_adjoint);
  const std::string inside = factor(binder, 0, [&](const Operand& x) {
    return code.load(x, tap.offset(code, x, "batch * CHANNELS + k % CHANNELS"));
  });
  code.define("LEFT(batch, row, k)", cat('(', tap.is_inside, " ? ", inside, " : 0)"));
  code.define("RIGHT(batch, k, column)", factor(binder, 1, [&](const Operand& whole) {
                const Operand x = in_groups(whole, conv);
                const std::string output = code.offset("batch * COLUMNS + column", x.axes(0, 2));
                return code.load(x, cat(output, " + ", code.offset("k", x.axes(2, x.rank()))));
              }));
  add_product(binder, code,
              {.batches = conv.groups,
               .rows = volume(result) / result.back(),
               .columns = filters.size(1),
               .depth = volume(filters.axes(2, filters.rank()).shape),
               .are_batches_inner = true,
               .is_right_deep = channels > 1 && filters.stride(-1) == 1},
              sum_type(binder));
}

/// The channels come last, except in filters that have only one, where the outputs do.
std::optional<Holding> hold_filters(const Site& site) {
  const Value filters = site.inputs[1];
  const bool are_channels_first = Geometry::of(site.op)->is_adjoint || filters.size(1) == 1;
  return Holding{1, Permutation::move(filters.rank(), are_channels_first ? 0 : 1, -1), false};
}

bool accepts(const Site& site) {
  const auto conv = Geometry::of(site.op);
  return conv && conv->window.channels_last && can_multiply(site);
}

}  // namespace

const KernelType kConv{
    .name = "product", .accepts = accepts, .bind = bind_conv, .holding = hold_filters};

}  // namespace infer::gpu
