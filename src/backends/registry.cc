#include "backends/registry.h"

#include <cctype>
#include <iterator>
#include <sstream>

#include "backends/cpu/cpu_device.h"
#include "backends/plugins.h"
#include "core/machine.h"

namespace infer {
namespace {

std::string in_small_letters(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(std::uint8_t(letter)));
  return text;
}

std::vector<std::string> words_of(std::string_view keys) {
  std::string text = in_small_letters(std::string(keys));
  std::ranges::replace(text, ',', ' ');
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string backend_of(const std::string& key) { return key.substr(0, key.find(':')); }

DeviceInfo the_cpu() {
  return {.key = "cpu", .name = "this processor", .memory_bytes = usable_memory()};
}

BackendInfo describe(const std::string& name) {
  if (name == "cpu") return {name, {the_cpu()}};
  BackendInfo backend{name};
  try {
    backend.devices = load_plugin(name).list();
  } catch (const Error& error) {
    backend.problem = error.what();
  }
  for (int index = 0; DeviceInfo& device : backend.devices) device.key = cat(name, ':', index++);
  return backend;
}

bool matches(const DeviceInfo& device, const std::string& word) {
  if (word == "first") return true;
  if (word == "gpu") return device.is_gpu;
  if (word == "cpu" || word.find(':') != std::string::npos) return word == device.key;
  return word == backend_of(device.key) ||
         in_small_letters(cat(device.vendor, ' ', device.name)).find(word) != std::string::npos;
}

std::vector<std::string> backend_names() {
  std::vector<std::string> names = plugin_names();
  names.insert(names.begin(), "cpu");
  return names;
}

/// The one that a key names, or else all.
std::vector<std::string> backends_for(const std::vector<std::string>& words) {
  if (std::ranges::count(words, "cpu") > 0) return {"cpu"};
  std::vector<std::string> names = backend_names();
  for (const std::string& word : words) {
    if (std::ranges::count(names, backend_of(word)) > 0) return {backend_of(word)};
  }
  return names;
}

}  // namespace

std::vector<BackendInfo> list_backends() {
  std::vector<BackendInfo> all;
  for (const std::string& name : backend_names()) all.push_back(describe(name));
  return all;
}

DeviceInfo find_device(std::string_view keys) {
  const std::vector<std::string> words = words_of(keys);
  if (words.empty()) fail("no device is named: choose one such as \"cpu\", \"gpu\" or \"cuda:0\"");
  std::optional<DeviceInfo> first;
  std::string seen;
  for (const std::string& name : backends_for(words)) {
    const BackendInfo backend = describe(name);
    if (!backend.problem.empty()) seen += cat('\n', name, ": ", backend.problem);
    for (const DeviceInfo& device : backend.devices) {
      seen += cat('\n', device.key, " is ", device.name, device.is_gpu ? "" : ", which is no GPU");
      if (!std::ranges::all_of(words, std::bind_front(matches, device))) continue;
      if (device.is_gpu) return device;
      if (!first) first = device;
    }
  }
  if (!first) unsupported("there is no device ", quote(keys), seen);
  return *first;
}

DeviceChoice find_device_or_cpu(std::string_view keys) {
  try {
    return {find_device(keys)};
  } catch (const Error& error) {
    return {the_cpu(), error.what()};
  }
}

std::unique_ptr<Backend> open_device(std::string_view keys, int threads, bool allows_tf32) {
  if (threads < 0 || threads > limits::kThreads) {
    fail("the number of threads must be from 1 to ", limits::kThreads, ", or 0 for the default");
  }
  if (threads == 0) threads = usable_cores();
  const std::string key =
      (keys == "auto" ? find_device_or_cpu("gpu").device : find_device(keys)).key;
  if (key == "cpu") return cpu::make_device(threads);
  const int index = std::stoi(key.substr(key.find(':') + 1));
  return load_plugin(backend_of(key)).open(index, {threads, allows_tf32});
}

}  // namespace infer
