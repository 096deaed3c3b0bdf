// What ONNX Runtime's optimizer fuses, taken apart again for our own optimizer.
#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/quantization.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

Value plus(Value x, Value optional) { return optional ? x + optional : x; }

template <Fn kFn>
Values biased(Importer& in) {
  return {apply(kFn, {plus(in.input(0), in.optional_input(1))})};
}

Values quick_gelu(Importer& in) {
  const Value x = in.input(0);
  return {x * apply(Fn::Sigmoid, {x * in.number("alpha", 1.702F)})};
}

Value normalized(const Importer& in, Value x, Value gain, bool centers) {
  require_rank_at_least(x, 1);
  return normalize_from(x, x.rank() - 1, in.number("epsilon", 1e-12F), centers) * gain;
}

template <bool kCenters>
Values skip_normalization(Importer& in) {
  const Value sum = plus(in.input(0), in.optional_input(kCenters ? 4 : 3)) + in.input(1);
  const Value y = normalized(in, sum, in.input(2), kCenters);
  return {kCenters ? plus(y, in.optional_input(3)) : y, {}, {}, sum};
}

/// The quantized form has a scale for each of its five tables from input 8 on, and then the zeros.
template <bool kIsQuantized>
Values embed_layer_normalization(Importer& in) {
  const auto real = [&](Value x, int table) {
    return kIsQuantized ? dequantize(quantized(in, x, table + 6, table + 11)) : x;
  };
  const auto rows = [&](int table, Value ids) {
    return real(gather(in.input(table), ids, 0), table);
  };
  const Value words = in.input(0);
  require_rank(words, 2);
  const bool has_positions = !kIsQuantized && in.optional_input(8);
  Value sum =
      rows(2, words) + rows(3, has_positions ? in.input(8) : iota(in.graph(), words.size(1)));
  if (const Value segments = in.optional_input(1)) sum = sum + rows(4, segments);
  Value lengths = scalar_like(words, 0);
  if (const Value mask = in.optional_input(7)) {
    require_shape(mask, words.shape(), "the mask");
    const Value counts = reduce(Reduction::Sum, cast(apply(Fn::Equal, mask, 1), DType::F32), {1});
    lengths = reshape(counts, {words.size(0)});
  }
  return {normalized(in, sum, real(in.input(5), 5), true) + real(in.input(6), 6),
          broadcast_to(cast(lengths, DType::I32), {words.size(0)}), sum};
}

Values fused_matmul(Importer& in) {
  const auto operand = [&](int index, char letter) {
    Value x = in.input(index);
    if (x.rank() < 2) return x;
    if (in.flag(cat("transBatch", letter))) x = move_axis(x, 0, -2);
    return in.flag(cat("trans", letter)) ? transpose_matrices(x) : x;
  };
  return {matmul(operand(0, 'A'), operand(1, 'B')) * in.number("alpha", 1)};
}

/// Applies the standard operator that the node names, with these as its first parameters.
Value activated(const Importer& in, Value x, const Floats& parameters) {
  const std::string name = in.find<std::string>("activation").value_or("Identity");
  if (name == "Clip" && parameters.size() == 2) return clamp(x, parameters[0], parameters[1]);
  constexpr std::array kKnown{"Elu",       "HardSigmoid", "HardSwish", "Identity",
                              "LeakyRelu", "Relu",        "Selu",      "Sigmoid",
                              "Softplus",  "Softsign",    "Tanh",      "ThresholdedRelu"};
  if (std::ranges::count(kKnown, name) == 0) unsupported("there is no activation ", quote(name));
  const std::array keys{"alpha", name == "Selu" ? "gamma" : "beta"};
  NamedAttributes attributes;
  for (size_t i = 0; i < std::min(keys.size(), parameters.size()); ++i) {
    attributes.emplace_back(keys[i], parameters[i]);
  }
  return in.lower_as(name, {x}, attributes)[0];
}

Values fused_conv(Importer& in) {
  const Value y = in.lower_as("Conv", {in.input(0), in.input(1), in.optional_input(2)})[0];
  return {activated(in, plus(y, in.optional_input(3)),
                    in.find<Floats>("activation_params").value_or(Floats{}))};
}

Values fused_gemm(Importer& in) {
  Floats parameters;
  for (const char* name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (const auto number = in.find<float>(name)) parameters.push_back(*number);
  }
  const Value y = in.lower_as("Gemm", {in.input(0), in.input(1), in.optional_input(2)})[0];
  return {activated(in, y, parameters)};
}

}  // namespace

Operators microsoft_fusion_operators() {
  return {
      {"BiasGelu", 1, biased<Fn::Gelu>, kMicrosoft},
      {"EmbedLayerNormalization", 1, embed_layer_normalization<false>, kMicrosoft},
      {"FastGelu", 1, biased<Fn::GeluTanh>, kMicrosoft},
      {"FusedConv", 1, fused_conv, kMicrosoft},
      {"FusedGemm", 1, fused_gemm, kMicrosoft},
      {"FusedMatMul", 1, fused_matmul, kMicrosoft},
      {"Gelu", 1, biased<Fn::Gelu>, kMicrosoft},
      {"QEmbedLayerNormalization", 1, embed_layer_normalization<true>, kMicrosoft},
      {"QuickGelu", 1, quick_gelu, kMicrosoft},
      {"SkipLayerNormalization", 1, skip_normalization<true>, kMicrosoft},
      {"SkipSimplifiedLayerNormalization", 1, skip_normalization<false>, kMicrosoft},
  };
}

}  // namespace infer::onnx
