#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Images and sound, to and from the bytes of their files. This folder is a module that the command
// loads on first use, so other runs do not pay for its libraries. It throws `std::runtime_error`.
namespace infer::cli::media {

constexpr std::int64_t kMostPixels = 1 << 27;
constexpr std::int64_t kMostSamples = 1 << 28;

struct Image {
  std::int64_t height = 0;
  std::int64_t width = 0;
  int channels = 0;                   ///< Grey, grey and alpha, RGB, or RGBA.
  int sample_bytes = 1;               ///< Two bytes are big-endian.
  int orientation = 1;                ///< As EXIF numbers them: 1 is upright.
  std::vector<std::uint8_t> samples;  ///< By row, column and channel.
};

struct Sound {
  int rate = 0;
  int channels = 0;
  std::vector<float> samples;  ///< By time and channel. Full scale is -1 to 1.

  std::int64_t length() const { return std::ssize(samples) / channels; }
};

struct Codecs {
  Image (*decode_image)(std::string_view bytes);
  std::string (*encode_png)(const Image& image);
  std::string (*encode_jpeg)(const Image& image);
  Sound (*read_sound)(const char* path);
  void (*write_wav)(const char* path, const Sound& sound);
  Sound (*resample)(const Sound& sound, int rate);
};

/// The name of the module's one symbol, which is a `Codecs`.
constexpr const char* kCodecsSymbol = "infer_codecs";

Image decode_image(std::string_view bytes);
std::string encode_png(const Image& image);
std::string encode_jpeg(const Image& image);
Sound read_sound(const char* path);
void write_wav(const char* path, const Sound& sound);
Sound resample(const Sound& sound, int rate);

}  // namespace infer::cli::media
