#include "codecs.h"

namespace infer::cli::media {

extern "C" [[gnu::visibility("default")]] const Codecs infer_codecs = {
    decode_image, encode_png, encode_jpeg, read_sound, write_wav, resample};

}  // namespace infer::cli::media
