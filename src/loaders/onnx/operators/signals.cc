#include <numbers>

#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/fourier.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/pad.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

Dim one_side(Dim length) { return floor_div(length, 2) + 1; }

/// Crops or pads the axis that `Fourier` works on.
Value with_length(Value signal, Dim length) {
  return pad_axis(signal, -2, 0, length - signal.size(-2));
}

/// The real signal whose spectrum starts with these terms. Each stands for its mirror image too,
/// unless it is its own.
Value real_inverse(Value spectrum, Dim length) {
  Graph& graph = spectrum.graph();
  const Value numbers = along_axis(iota(graph, one_side(length)), 0, 2);
  const Value is_single =
      apply(Fn::Equal, apply(Fn::Mod, {numbers * 2, graph.add_dims({length}, {})}), 0);
  const Value weighted = with_length(spectrum, one_side(length)) *
                         where(is_single, scalar_like(spectrum, 1), scalar_like(spectrum, 2));
  return slice(wire(Fourier{length, true}, {with_length(weighted, length)}), -1, 0, 1);
}

Values dft(Importer& in) {
  const Value x = in.input(0);
  require_float(x);
  const Value given_axis = in.optional_input(2);
  const int axis = given_axis ? normalize_axis(ask_value(measure_one(given_axis)), x.rank())
                              : in.axis("axis", in.opset() < 20 ? 1 : -2);
  if (axis == x.rank() - 1) fail("the last axis holds the parts of a number, not the signal");
  const bool inverse = in.flag("inverse");
  const bool is_one_sided = in.flag("onesided");
  const Value given_length = in.optional_input(1);
  const Dim length = given_length              ? measure_one(given_length)
                     : inverse && is_one_sided ? (x.size(axis) - 1) * 2
                                               : x.size(axis);
  if (ask_less(length, 1)) fail("the length ", length.hint(), " is not positive");
  const Value signal = move_axis(at_least_f32(x), axis, -2);
  const Value result = inverse && is_one_sided
                           ? real_inverse(signal, length)
                           : wire(Fourier{is_one_sided ? one_side(length) : length, inverse},
                                  {with_length(signal, length)});
  return {cast(move_axis(result, -2, axis), x.dtype())};
}

Values stft(Importer& in) {
  Value signal = in.input(0);
  require_float(signal);
  // PyTorch's exporter leaves out the last axis of a real signal.
  if (signal.rank() == 2) signal = reshape(signal, {signal.size(0), signal.size(1), 1});
  if (signal.rank() != 3) fail("the signal must have 3 axes, not shape ", signal.shape());
  const Value window = in.optional_input(2);
  const Value given_length = in.optional_input(3);
  const Dim length = given_length ? measure_one(given_length)
                     : window     ? product(window.shape())
                                  : signal.size(1);
  const Dim step = measure_one(in.input(1));
  if (ask_less(length, 1) || ask_less(step, 1) || ask_less(signal.size(1), length)) {
    fail("frames of ", length.hint(), ", ", step.hint(), " apart, do not fit ", signal.shape());
  }
  Graph& graph = in.graph();
  const Value starts = iota(graph, floor_div(signal.size(1) - length, step) + 1);
  const Value positions =
      along_axis(starts * graph.add_dims({step}, {}), 0, 2) + iota(graph, length);
  Value frames = gather(at_least_f32(signal), positions, 1);
  if (window) frames = frames * reshape(at_least_f32(window), {length, 1});
  const Fourier op{in.flag("onesided", true) ? one_side(length) : length};
  return {cast(wire(op, {frames}), signal.dtype())};
}

/// A window that is a sum of cosines with these weights.
Values cosine_window(const Importer& in, std::initializer_list<double> weights) {
  const Value size = reshape(in.input(0), {});
  const Value period = cast(size, DType::F64) - (in.flag("periodic", true) ? 0 : 1);
  const Value angles =
      cast(iota(in.graph(), measure_one(size)), DType::F64) * (2 * std::numbers::pi) / period;
  Value sum = scalar_like(angles, 0);
  double harmonic = 0;
  for (const double weight : weights) sum = sum + apply(Fn::Cos, {angles * harmonic++}) * weight;
  return {cast(sum, in.dtype("output_datatype").value_or(DType::F32))};
}

Values blackman(Importer& in) { return cosine_window(in, {0.42, -0.5, 0.08}); }
Values hamming(Importer& in) { return cosine_window(in, {25.0 / 46, -21.0 / 46}); }
Values hann(Importer& in) { return cosine_window(in, {0.5, -0.5}); }

/// Triangles, each from the peak of the one before to that of the one after.
Values mel_weight_matrix(Importer& in) {
  const auto number = [&](int index) { return cast(reshape(in.input(index), {}), DType::F64); };
  const auto to_mel = [](Value hertz) { return log(hertz / 700 + 1); };
  Graph& graph = in.graph();
  const Dim count = measure_one(in.input(0));
  const Value steps = cast(iota(graph, count + 2), DType::F64) / (number(0) + 2);
  const Value mels = to_mel(number(3)) + steps * (to_mel(number(4)) - to_mel(number(3)));
  const Value peaks = apply(Fn::Floor, {(exp(mels) - 1) * 700 * (number(1) + 1) / number(2)});
  const Value bins = cast(iota(graph, one_side(measure_one(in.input(1)))), DType::F64);
  const Value peak = slice(peaks, 0, 1, count);
  const Value distance = along_axis(bins, 0, 2) - peak;
  const Value foot =
      where(apply(Fn::Less, distance, 0), slice(peaks, 0, 0, count), slice(peaks, 0, 2, count));
  const Value width = apply(Fn::Max, apply(Fn::Abs, {foot - peak}), 1);
  const Value weights = apply(Fn::Max, 1 - apply(Fn::Abs, {distance}) / width, 0);
  return {cast(weights, in.dtype("output_datatype").value_or(DType::F32))};
}

}  // namespace

Operators signal_operators() {
  return {
      {"BlackmanWindow", 17, blackman},
      {"DFT", 17, dft},
      {"HammingWindow", 17, hamming},
      {"HannWindow", 17, hann},
      {"MelWeightMatrix", 17, mel_weight_matrix},
      {"STFT", 17, stft},
  };
}

}  // namespace infer::onnx
