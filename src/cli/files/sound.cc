#include "files/sound.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "files/convert.h"
#include "files/disk.h"
#include "files/media.h"
#include "infer/compare.h"

namespace infer::cli {
namespace {

constexpr int kMostChannels = 8;
constexpr float kFullScale = 32768;  ///< Of int16.

/// Time is the last axis. Before it come the channels, if there are three axes, and a batch.
int rank_of(const Port& port) { return port.shape ? std::ssize(*port.shape) : 2; }

std::int64_t channels_of(const Port& port) {
  return rank_of(port) == 3 ? fixed_size(port, 1).value_or(1) : 1;
}

/// By channel and time. Zeros follow a sound that is too short.
Tensor lay_out(const media::Sound& sound, std::int64_t channels, std::int64_t length) {
  Tensor tensor = Tensor::zeros(DType::F32, {channels, length});
  const std::span<float> values = tensor.mutable_values<float>();
  for (std::int64_t time = 0; time < std::min(length, sound.length()); ++time) {
    const float* frame = &sound.samples[time * sound.channels];
    const float mix = std::accumulate(frame, frame + sound.channels, 0.0F) / sound.channels;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      values[channel * length + time] = channels == sound.channels ? frame[channel] : mix;
    }
  }
  return tensor;
}

}  // namespace

bool takes_sound(const Port& port) {
  return (is_float(port.dtype) || port.dtype == DType::I16) && rank_of(port) >= 1 &&
         rank_of(port) <= 3 && channels_of(port) <= kMostChannels;
}

Waveform read_sound(const std::filesystem::path& path, const Port& port, const FileOptions& options,
                    Notes& notes) {
  if (!takes_sound(port)) {
    throw Error(std::format(
        "input {} is {} {}, which is not a waveform. Features, such as a spectrogram, must be "
        "computed first.",
        quote(port.name), declared_type(port), declared_shape(port)));
  }
  media::Sound sound = codecs().read_sound(path.c_str());
  if (options.sample_rate == 0) {
    add_note(notes, port,
             std::format("the sound is at {} Hz; --sample-rate gives another rate", sound.rate));
  } else if (options.sample_rate != sound.rate) {
    add_note(notes, port,
             std::format("resampled from {} to {} Hz", sound.rate, options.sample_rate));
    sound = codecs().resample(sound, options.sample_rate);
  }

  const int rank = rank_of(port);
  const std::int64_t channels = channels_of(port);
  const std::int64_t length = fixed_size(port, rank - 1).value_or(sound.length());
  if (channels != sound.channels) {
    add_note(notes, port, std::format("mixed from {} channels to {}", sound.channels, channels));
  }
  if (length != sound.length()) {
    add_note(notes, port,
             std::format("{} to {} samples", length < sound.length() ? "cut" : "padded", length));
  }
  const Tensor samples = lay_out(sound, channels, length);
  if (port.dtype == DType::I16) {
    for (float& value : samples.mutable_values<float>()) value = std::round(value * kFullScale);
  }
  const Shape shape = {1, channels, length};
  return {samples.cast(port.dtype).reshaped({shape.end() - rank, shape.end()}), sound.rate};
}

void write_wav(const std::filesystem::path& path, const Tensor& tensor,
               const FileOptions& options) {
  Shape sizes = tensor.shape();
  std::erase(sizes, 1);
  if (sizes.size() == 1) sizes.insert(sizes.begin(), 1);
  const bool is_samples = is_float(tensor.dtype()) || tensor.dtype() == DType::I16;
  if (!is_samples || sizes.size() != 2 || sizes[0] == 0 || sizes[0] > kMostChannels) {
    throw Error(type_of(tensor) + " is not a waveform");
  }
  if (options.sample_rate == 0) throw Error("give the rate of the sound with --sample-rate");

  const Tensor by_channel = tensor.cast(DType::F32).contiguous();
  const Tensor by_time = by_channel.view({sizes[1], sizes[0]}, {1, sizes[1]}).contiguous();
  media::Sound sound{options.sample_rate, static_cast<int>(sizes[0])};
  for (const float value : by_time.values<float>()) {
    sound.samples.push_back(tensor.dtype() == DType::I16 ? value / kFullScale : value);
  }
  replace_file(path, [&](const auto& partial) { codecs().write_wav(partial.c_str(), sound); });
}

}  // namespace infer::cli
