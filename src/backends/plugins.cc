#include "backends/plugins.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <set>
#include <sstream>

namespace infer {
namespace {

namespace fs = std::filesystem;

/// Empty in a static library, whose symbols no plugin could reach.
constexpr std::string_view kVersion = INFER_PLUGIN_VERSION;

std::vector<fs::path> folders() {
  std::vector<fs::path> all;
  const char* const chosen = std::getenv("INFER_PLUGIN_PATH");
  std::istringstream list(chosen ? chosen : "");
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) all.emplace_back(folder);
  }
  Dl_info library{};
  dladdr(&kVersion, &library);
  all.push_back(fs::path(library.dli_fname).parent_path() / "infer");
  return all;
}

/// The names that a search key can spell.
bool is_usable_name(const std::string& name) {
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos &&
         name != "cpu";
}

}  // namespace

std::vector<std::string> plugin_names() {
  std::set<std::string> names{"cuda", "opencl"};
  for (const fs::path& folder : folders()) {
    std::error_code missing;
    for (const fs::path& file : fs::directory_iterator(folder, missing)) {
      if (file.extension() == ".so" && is_usable_name(file.stem())) names.insert(file.stem());
    }
  }
  return {names.begin(), names.end()};
}

const Plugin& load_plugin(const std::string& name) {
  if (kVersion.empty()) unsupported("infer was built as a static library, which loads no plugins");
  const std::vector<fs::path> searched = folders();
  for (const fs::path& folder : searched) {
    const std::string file = folder / (name + ".so");
    if (std::error_code unreadable; !fs::exists(file, unreadable)) continue;
    void* const handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle) unsupported("its plugin cannot be loaded: ", dlerror());
    const auto* plugin = static_cast<const Plugin*>(dlsym(handle, "infer_plugin"));
    if (!plugin) unsupported(file, " is not a plugin: it defines no infer_plugin");
    if (plugin->version != kVersion) {
      unsupported(file, " was built for another version of infer, and must be built again");
    }
    return *plugin;
  }
  unsupported("its plugin ", name, ".so is not in ", searched.back().string());
}

}  // namespace infer
