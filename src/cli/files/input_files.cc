#include "files/input_files.h"

#include <algorithm>
#include <format>

#include "files/convert.h"
#include "files/disk.h"
#include "files/formats.h"
#include "files/image.h"
#include "files/json.h"
#include "files/safetensors.h"
#include "files/sheet.h"
#include "files/sound.h"
#include "generate.h"
#include "infer/tensor_file.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

using Ports = std::vector<Port>;

Format require_format(const fs::path& path) {
  if (is_directory(path)) throw Error("it is a folder. Only `infer run` takes one, and only one.");
  if (const auto format = format_of(path)) return *format;
  throw Error(
      "inputs are read from .png, .jpg, .wav, .flac, .csv, .tsv, .json, .safetensors, .npy, .npz "
      "and .pb files");
}

class InputReader {
 public:
  InputReader(const InputOptions& options, const Ports& ports) : options_(options), ports_(ports) {}

  /// Names come first, then the files that take the next input, and tables take all that are left.
  Inputs read() {
    std::vector<std::function<void()>> tables;
    for (const std::string& word : options_.files) {
      const InputFile file = split_argument(word, ports_);
      const Format format =
          naming_file("read", file.path, [&] { return require_format(file.path); });
      const auto read_it = [=, this] {
        naming_file("read", file.path, [&] { interpret(file, format); });
      };
      if (format <= Format::Safetensors) {
        take_tensors(file, format);
      } else if (!file.name.empty()) {
        find_input(ports_, file.name);
        read_it();
      } else {
        (format == Format::Csv ? tables : unnamed_).emplace_back(read_it);
      }
    }
    for (const auto& give_next : unnamed_) give_next();
    for (const auto& give_rest : tables) give_rest();
    give_sample_rate();
    return inputs_;
  }

 private:
  void give(std::string_view name, const Tensor& tensor) {
    const Port& port = find_input(ports_, name);
    if (inputs_.tensors.find(name)) throw Error("input " + quote(name) + " is given twice");
    inputs_.tensors.set(port.name, fit_to(port, tensor, inputs_.conversions));
  }

  Ports open_ports() const {
    Ports open = ports_;
    std::erase_if(open, [&](const Port& port) {
      return port.has_default || inputs_.tensors.find(port.name) != nullptr;
    });
    return open;
  }

  /// The ports that a file may fill. There is at least one.
  Ports ports_for(const InputFile& file) const {
    Ports ports = file.name.empty() ? open_ports() : Ports{find_input(ports_, file.name)};
    if (!ports.empty()) return ports;
    throw Error(std::format("no input is left for {}. The model's inputs are: {}",
                            quote(file.path.native()), list(names_of(ports_))));
  }

  /// The first port that `suits` the file, with the sizes that --shape and --dim give it.
  Port sized_port_for(const InputFile& file, bool (*suits)(const Port&)) const {
    Ports ports = ports_for(file);
    for (Port& port : ports) {
      if (const auto asked = options_.shapes.find(port.name); asked != options_.shapes.end()) {
        port.shape.emplace();
        for (const std::int64_t size : asked->second) port.shape->push_back({size});
      }
      if (!port.shape) continue;
      for (auto& [size, name] : *port.shape) {
        if (!size && options_.dims.contains(name)) size = options_.dims.at(name);
      }
    }
    const auto port = std::ranges::find_if(ports, suits);
    return port != ports.end() ? *port : ports.front();
  }

  void take_tensors(const InputFile& file, Format format) {
    const NamedTensors tensors = read_tensor_file(file.path);
    if (!file.name.empty()) {
      if (tensors.size() != 1 && tensors.find(file.name) == nullptr) {
        throw Error(
            std::format("{} holds no tensor {}", quote(file.path.native()), quote(file.name)));
      }
      return give(file.name, tensors.size() == 1 ? tensors.at(0) : tensors[file.name]);
    }
    for (const auto& [key, tensor] : tensors) {
      // numpy.savez calls its positional arguments arr_0, arr_1 and so on.
      const bool positional =
          format == Format::Npy || format == Format::Proto || key.starts_with("arr_");
      if (positional && std::ranges::count(ports_, key, &Port::name) == 0) {
        unnamed_.emplace_back([=, this] { give(ports_for(file).front().name, tensor); });
      } else {
        give(key, tensor);
      }
    }
  }

  /// For the formats that need the model to say what tensor they are.
  void interpret(const InputFile& file, Format format) {
    const FileOptions& how = options_.file_options;
    Notes& notes = inputs_.conversions;
    NamedTensors tensors;
    if (format == Format::Image) {
      const Port port = sized_port_for(file, takes_image);
      tensors.set(port.name, read_image(file.path, port, how, notes));
    } else if (format == Format::Sound) {
      const Port port = sized_port_for(file, takes_sound);
      const Waveform waveform = read_sound(file.path, port, how, notes);
      tensors.set(port.name, waveform.samples);
      inputs_.sample_rate = waveform.rate;
    } else if (format == Format::Csv) {
      tensors = read_sheet(parse_csv(read_text(file.path), how.decimal_mark), ports_for(file), how,
                           notes);
    } else if (file.name.empty()) {
      tensors = read_json(file.path, ports_, open_ports(), notes);
    } else {
      tensors = read_json(file.path, ports_for(file), ports_for(file), notes);
    }
    for (const auto& [name, tensor] : tensors) give(name, tensor);
  }

  void give_sample_rate() {
    if (inputs_.sample_rate == 0) return;
    for (const Port& port : open_ports()) {
      if (!is_sample_rate(port)) continue;
      Notes unsaid;
      give(port.name, fit_to(port, Tensor::scalar(inputs_.sample_rate), unsaid));
      add_note(inputs_.conversions, port, std::format("{}, the sound's rate", inputs_.sample_rate));
    }
  }

  const InputOptions& options_;
  const Ports& ports_;
  Inputs inputs_;
  std::vector<std::function<void()>> unnamed_;
};

}  // namespace

const Port& find_input(const Ports& ports, std::string_view name) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  if (port != ports.end()) return *port;
  throw Error(std::format("the model has no input {}. Its inputs are: {}", quote(name),
                          list(names_of(ports))));
}

InputFile split_argument(const std::string& word, const Ports& ports) {
  std::string name;
  for (const Port& port : ports) {
    if (word.starts_with(port.name + '=') && port.name.size() > name.size()) name = port.name;
  }
  if (name.empty() && word.find('=') != std::string::npos && !fs::exists(word)) {
    name = word.substr(0, word.find('='));
  }
  return {name, name.empty() ? word : word.substr(name.size() + 1)};
}

Inputs read_input_files(const InputOptions& options, const Ports& ports) {
  return InputReader(options, ports).read();
}

NamedTensors read_tensor_file(const fs::path& path) {
  if (format_of(path) != Format::Safetensors) return read_tensors(path);
  return naming_file("read", path, [&] { return read_safetensors(path); });
}

}  // namespace infer::cli
