#pragma once

#include <filesystem>

#include "files/file_options.h"
#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer::cli {

/// Whether the port's type and shape could be those of a waveform.
bool takes_sound(const Port& port);

struct Waveform {
  Tensor samples;
  int rate = 0;
};

/// A sound file, with the channels and the length of the port.
Waveform read_sound(const std::filesystem::path& path, const Port& port, const FileOptions& options,
                    Notes& notes);

/// As float32 samples, so nothing is clipped or rounded.
void write_wav(const std::filesystem::path& path, const Tensor& tensor, const FileOptions& options);

}  // namespace infer::cli
