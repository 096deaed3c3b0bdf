#include <soxr.h>
#include <sndfile.hh>

#include <algorithm>
#include <stdexcept>

#include "codecs.h"

namespace infer::cli::media {
namespace {

void require_few_enough(std::int64_t samples) {
  if (samples <= kMostSamples) return;
  throw std::runtime_error("it comes to over " + std::to_string(kMostSamples) +
                           " samples, which is the limit");
}

void require_success(const SndfileHandle& file) {
  if (file.error() != 0) throw std::runtime_error(file.strError());
}

}  // namespace

Sound read_sound(const char* path) {
  SndfileHandle file(path);
  require_success(file);
  Sound sound{file.samplerate(), file.channels()};
  // The length in the header is not believed: a recorder that writes to a pipe cannot know it.
  std::vector<float> block(std::size_t{4096} * sound.channels);
  while (const sf_count_t count = file.read(block.data(), std::ssize(block))) {
    require_success(file);
    require_few_enough(std::ssize(sound.samples) + count);
    sound.samples.insert(sound.samples.end(), block.begin(), block.begin() + count);
  }
  require_success(file);
  if (sound.length() == 0) throw std::runtime_error("it holds no sound");
  return sound;
}

void write_wav(const char* path, const Sound& sound) {
  SndfileHandle file(path, SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_FLOAT, sound.channels, sound.rate);
  require_success(file);
  file.write(sound.samples.data(), std::ssize(sound.samples));
  require_success(file);
}

Sound resample(const Sound& sound, int rate) {
  constexpr int kLargestRatio = 1000;
  if (std::max(rate, sound.rate) / std::min(rate, sound.rate) > kLargestRatio) {
    throw std::runtime_error("its rate, " + std::to_string(sound.rate) + " Hz, is too far from " +
                             std::to_string(rate) + " Hz to resample");
  }
  const std::int64_t length = (sound.length() * rate + sound.rate / 2) / sound.rate;
  if (length == 0) throw std::runtime_error("it is shorter than one sample at the new rate");
  require_few_enough(length * sound.channels);
  Sound result{rate, sound.channels, std::vector<float>(length * sound.channels)};
  if (const soxr_error_t error = soxr_oneshot(
          sound.rate, rate, sound.channels, sound.samples.data(), sound.length(), nullptr,
          result.samples.data(), length, nullptr, nullptr, nullptr, nullptr)) {
    throw std::runtime_error(error);
  }
  return result;
}

}  // namespace infer::cli::media
