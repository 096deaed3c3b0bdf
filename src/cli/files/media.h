#pragma once

#include "media/codecs.h"

namespace infer::cli {

/// Loads their module on the first call.
const media::Codecs& codecs();

}  // namespace infer::cli
