#pragma once

#include "backends/plugin.h"

// Plugins are the files NAME.so in the folders of $INFER_PLUGIN_PATH, and in the folder "infer"
// beside the library.
namespace infer {

/// In alphabetical order. It includes those of this project, built or not, and loads none.
std::vector<std::string> plugin_names();

/// It stays loaded. If it cannot be, the error says why.
const Plugin& load_plugin(const std::string& name);

}  // namespace infer
