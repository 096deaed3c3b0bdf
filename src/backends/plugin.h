#pragma once

#include "backends/device.h"
#include "infer/device_info.h"

// CMake defines it, wherever plugins can be loaded.
#ifndef INFER_PLUGIN_VERSION
#define INFER_PLUGIN_VERSION ""
#endif

// A back end that is loaded on demand. Its file, NAME.so, defines one object:
//
//     extern "C" const infer::Plugin infer_plugin{.list = ..., .open = ...};
//
// Unlike the public API, all that this header reaches may change in any release.
namespace infer {

struct BackendOptions {
  int threads = 1;  ///< For work on the host.
  bool allows_tf32 = false;
};

struct Plugin {
  /// A digest of the headers that it was compiled with. A plugin is loaded only if that is right.
  const char* version = INFER_PLUGIN_VERSION;
  /// Its devices, with no keys yet. If there is none, it throws an `Error` that says why.
  std::vector<DeviceInfo> (*list)();
  /// By a position in that list. Each model and each `Device` opens it anew.
  std::unique_ptr<Backend> (*open)(int index, const BackendOptions& options);
};

}  // namespace infer

extern "C" [[gnu::visibility("default")]] const infer::Plugin infer_plugin;
