#include "files/media.h"

#include <dlfcn.h>

#include "infer/error.h"

namespace infer::cli {

const media::Codecs& codecs() {
  static const void* const table = [] {
    void* module = dlopen("libinfer-media.so", RTLD_NOW);
    const void* found = module != nullptr ? dlsym(module, media::kCodecsSymbol) : nullptr;
    if (found == nullptr) throw Error(dlerror());
    return found;
  }();
  return *static_cast<const media::Codecs*>(table);
}

}  // namespace infer::cli
