// Prints when speech starts and stops in a stream of 16-bit mono samples at 16 kHz, by Silero VAD.
//
//     arecord -q -t raw -f S16_LE -r 16000 | detect_voice silero_vad.onnx

#include <infer/infer.h>

#include <algorithm>
#include <array>
#include <cstdio>

namespace {

constexpr std::int64_t kRate = 16000;
constexpr int kChunk = 512;
constexpr int kOverlap = 64;  // The model sees the end of the chunk before, too.
constexpr float kStartsAbove = 0.5F;
constexpr float kStopsBelow = 0.35F;

void detect(const infer::Model& model) {
  infer::Context context(model);
  context.keep_state();

  std::array<std::int16_t, kChunk> samples{};
  std::array<float, kOverlap + kChunk> window{};
  const infer::NamedTensors inputs{{"input", infer::Tensor::borrow(window, {1, window.size()})},
                                   {"sr", infer::Tensor::scalar(kRate)}};
  bool is_speaking = false;
  for (std::int64_t at = 0; std::fread(&samples, sizeof samples, 1, stdin) == 1; at += kChunk) {
    std::copy(window.end() - kOverlap, window.end(), window.begin());
    std::ranges::transform(samples, window.begin() + kOverlap,
                           [](std::int16_t sample) { return static_cast<float>(sample) / 32768; });
    const float speech = context.run(inputs)["output"].values<float>()[0];
    if (is_speaking ? speech < kStopsBelow : speech > kStartsAbove) {
      is_speaking = !is_speaking;
      std::printf("%.2f s: %s\n", static_cast<double>(at) / kRate, is_speaking ? "start" : "stop");
      std::fflush(stdout);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: detect_voice silero_vad.onnx < samples\n", stderr);
    return 2;
  }
  try {
    detect(infer::Model::load(argv[1], {.threads = 1}));
  } catch (const infer::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
