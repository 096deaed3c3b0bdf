#include "files/output_files.h"

#include <algorithm>
#include <format>

#include "files/disk.h"
#include "files/formats.h"
#include "files/image.h"
#include "files/input_files.h"
#include "files/json.h"
#include "files/safetensors.h"
#include "files/sheet.h"
#include "files/sheet_writer.h"
#include "files/sound.h"
#include "infer/tensor_file.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

const Tensor& sole_output(const NamedTensors& outputs) {
  if (outputs.size() == 1) return outputs.at(0);
  throw Error(std::format("it holds one output, not {}. Choose it with --output.", outputs.size()));
}

void write_sheet(const fs::path& path, const NamedTensors& outputs) {
  SheetWriter writer;
  writer.add(outputs);
  write_bytes(path, writer.text());
}

Port port_like(const std::string& name, const Tensor& tensor) {
  Port port{name, tensor.dtype(), std::vector<Dimension>()};
  for (const std::int64_t size : tensor.shape()) port.shape->push_back({size});
  port.is_optional = tensor.dtype() == DType::None;
  if (!is_container(tensor.dtype())) return port;
  for (const Tensor& item : tensor.items().first(std::min<std::int64_t>(tensor.size(), 2))) {
    port.items.push_back(port_like(name, item));
  }
  if (port.items.empty()) port.items.emplace_back();
  return port;
}

NamedTensors read_expected_text(const fs::path& path, const NamedTensors& outputs) {
  std::vector<Port> ports;
  for (const auto& [name, tensor] : outputs) ports.push_back(port_like(name, tensor));
  Notes unsaid;
  if (format_of(path) == Format::Json) return read_json(path, ports, ports, unsaid);
  return read_sheet(parse_csv(read_text(path)), ports, {}, unsaid);
}

}  // namespace

bool is_output_file(const fs::path& path) {
  const auto format = format_of(path);
  const std::string extension = extension_of(path);
  return format && format != Format::Proto && extension != ".flac" && extension != ".tsv";
}

void save_outputs(const fs::path& path, const NamedTensors& outputs, const Inputs& inputs,
                  FileOptions options) {
  const Format format = format_of(path).value_or(Format::Npz);
  if (format <= Format::Proto) return write_tensors(path, outputs);
  if (options.sample_rate == 0) options.sample_rate = inputs.sample_rate;
  naming_file("write", path, [&] {
    switch (format) {
      case Format::Json: return write_json(path, outputs);
      case Format::Csv: return write_sheet(path, outputs);
      case Format::Image: return write_image(path, sole_output(outputs), options);
      case Format::Sound: return write_wav(path, sole_output(outputs), options);
      default: return write_safetensors(path, outputs);
    }
  });
}

NamedTensors read_expected(const fs::path& path, const std::vector<Port>& ports,
                           const NamedTensors& outputs) {
  if (is_directory(path) || !path.has_extension()) return read_data_set_outputs(path, ports);
  if (format_of(path) == Format::Json || format_of(path) == Format::Csv) {
    return naming_file("read", path, [&] { return read_expected_text(path, outputs); });
  }
  NamedTensors expected = read_tensor_file(path);
  if (expected.size() == 1 && ports.size() == 1) return {{ports.front().name, expected.at(0)}};
  for (const auto& [name, tensor] : expected) {
    if (std::ranges::count(ports, name, &Port::name) > 0) continue;
    throw Error(std::format("{} holds {}, which names no output. The outputs are: {}",
                            quote(path.native()), quote(name), list(names_of(ports))));
  }
  return expected;
}

}  // namespace infer::cli
