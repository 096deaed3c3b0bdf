#include "files/image.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "files/convert.h"
#include "files/disk.h"
#include "files/media.h"
#include "files/pixels.h"
#include "infer/compare.h"

namespace infer::cli {
namespace {

/// Which axes of a tensor are those of an image. Any other is a batch of one.
struct ImageAxes {
  int rank = 4;
  int height = 2;
  int width = 3;
  int channels = 1;  ///< Negative if it is grey and has no such axis.
};

std::optional<ImageAxes> find_axes(const Port& port) {
  if (!is_plain(port.dtype) || port.dtype == DType::Bool) return std::nullopt;
  if (!port.shape) return ImageAxes();
  const int rank = std::ssize(*port.shape);
  if (rank < 2 || rank > 4) return std::nullopt;
  const ImageAxes first = {rank, rank - 2, rank - 1, rank - 3};
  const ImageAxes last = {rank, rank - 3, rank - 2, rank - 1};
  const auto holds_channels = [&](int axis) {
    const auto& [size, name] = (*port.shape)[axis];
    return size ? *size == 1 || *size == 3 || *size == 4 : name.find("chan") != std::string::npos;
  };
  if (rank == 2) {
    // With an open first axis, it is more likely a batch of rows.
    return fixed_size(port, 0).value_or(0) > 1 ? std::optional(first) : std::nullopt;
  }
  if (holds_channels(first.channels)) return first;
  if (holds_channels(last.channels)) return last;
  if (fixed_size(port, first.channels)) return std::nullopt;
  return rank == 4 ? first : ImageAxes{3, 1, 2, -1};
}

/// The elements of a tensor with those axes, by row, column and channel.
Tensor as_pixels(const Tensor& tensor, const ImageAxes& axes) {
  const auto pick = [&](const Shape& all) {
    return Shape{all[axes.height], all[axes.width], axes.channels < 0 ? 1 : all[axes.channels]};
  };
  return tensor.view(pick(tensor.shape()), pick(tensor.strides()));
}

/// How a model's numbers stand to pixels that run from 0 to 1.
class Scale {
 public:
  Scale(DType dtype, int channels, const FileOptions& options)
      : channels_(channels), swaps_(options.bgr && channels >= 3) {
    if (options.normalization) {
      given_ = *options.normalization;
    } else if (!is_float(dtype)) {
      given_.deviation.fill(1.0F / 255);
    }
    const auto is_even = [](const auto& three) { return std::ranges::count(three, three[0]) == 3; };
    if (channels == 1 && !(is_even(given_.mean) && is_even(given_.deviation))) {
      throw Error("the tensor is grey, but --normalize differs by colour");
    }
  }

  void to_model(std::span<float> values) const {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = (values[i] - mean(i)) / spread(i);
    swap_red_and_blue(values);
  }
  void to_pixels(std::span<float> values) const {
    swap_red_and_blue(values);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = values[i] * spread(i) + mean(i);
  }

 private:
  // Alpha is scaled as red is.
  float mean(std::size_t i) const { return given_.mean[i % channels_ % 3]; }
  float spread(std::size_t i) const { return given_.deviation[i % channels_ % 3]; }

  void swap_red_and_blue(std::span<float> values) const {
    for (std::size_t i = 0; swaps_ && i < values.size(); i += channels_) {
      std::swap(values[i], values[i + 2]);
    }
  }

  Normalization given_;
  int channels_;
  bool swaps_;
};

/// An open side keeps the image's proportions.
Shape shape_for(const Port& port, const ImageAxes& axes, const UprightImage& image) {
  const auto height = fixed_size(port, axes.height);
  const auto width = fixed_size(port, axes.width);
  const double zoom = height  ? static_cast<double>(*height) / image.height()
                      : width ? static_cast<double>(*width) / image.width()
                              : 1;
  const double rows = height ? *height : std::max(std::round(image.height() * zoom), 1.0);
  const double columns = width ? *width : std::max(std::round(image.width() * zoom), 1.0);
  if (rows * columns < 1 || std::max<double>(rows, image.height()) * columns > media::kMostPixels) {
    throw Error(std::format("an image cannot be resized to {}x{} pixels", columns, rows));
  }
  Shape shape(axes.rank, 1);
  shape[axes.height] = rows;
  shape[axes.width] = columns;
  if (axes.channels >= 0) shape[axes.channels] = fixed_size(port, axes.channels).value_or(3);
  return shape;
}

void note_changes(const media::Image& file, const UprightImage& image, const Shape& result,
                  const Port& port, const FileOptions& options, Notes& notes) {
  const auto note_if = [&](bool applies, const std::string& what) {
    if (applies) add_note(notes, port, what);
  };
  note_if(file.orientation != 1, "turned upright, as its EXIF data says");
  note_if(file.channels % 2 == 0 && result[2] < 4, "any transparency is laid over white");
  note_if(file.channels >= 3 && result[2] == 1, "turned grey");
  note_if(file.channels < 3 && result[2] > 1, "grey is repeated for each colour");
  note_if(result[0] != image.height() || result[1] != image.width(),
          std::format("{} to {}x{} pixels", options.crop ? "scaled and cropped" : "resized",
                      result[1], result[0]));
  note_if(is_float(port.dtype) && !options.normalization,
          "pixels run from 0 to 1; --normalize gives other ranges");
}

}  // namespace

bool takes_image(const Port& port) { return find_axes(port).has_value(); }

Tensor read_image(const std::filesystem::path& path, const Port& port, const FileOptions& options,
                  Notes& notes) {
  const std::optional<ImageAxes> axes = find_axes(port);
  if (!axes) {
    throw Error(std::format("input {} is {} {}, which is not an image of 1, 3 or 4 channels",
                            quote(port.name), declared_type(port), declared_shape(port)));
  }
  if (options.normalization && !is_float(port.dtype)) {
    throw Error("input " + quote(port.name) + " takes integers, so --normalize does not apply");
  }
  const media::Image file = codecs().decode_image(read_bytes(path));
  const UprightImage image(file);
  const Tensor tensor = Tensor::uninitialized(DType::F32, shape_for(port, *axes, image));
  const Tensor target = as_pixels(tensor, *axes);
  const Shape& size = target.shape();
  if (size[2] != 1 && size[2] != 3 && size[2] != 4) throw Error("an image has 1, 3 or 4 channels");

  const Tensor pixels = image.render(size[0], size[1], size[2], options.crop);
  Scale(port.dtype, size[2], options).to_model(pixels.mutable_values<float>());
  if (!is_float(port.dtype)) {
    for (float& value : pixels.mutable_values<float>()) value = std::round(value);
  }
  target.assign(pixels);
  note_changes(file, image, size, port, options, notes);
  Notes unsaid;
  return fit_to(port, tensor, unsaid);
}

void write_image(const std::filesystem::path& path, const Tensor& tensor,
                 const FileOptions& options) {
  Port port{.dtype = tensor.dtype() == DType::Bool ? DType::F32 : tensor.dtype()};
  port.shape.emplace();
  for (const std::int64_t size : tensor.shape()) port.shape->push_back({size});
  const std::optional<ImageAxes> axes = find_axes(port);
  if (!axes || tensor.size() == 0 || as_pixels(tensor, *axes).size() != tensor.size()) {
    throw Error(type_of(tensor) + " is not one image of 1, 3 or 4 channels");
  }
  const Tensor pixels = as_pixels(tensor.cast(DType::F32), *axes).clone();
  media::Image image{pixels.shape()[0], pixels.shape()[1], static_cast<int>(pixels.shape()[2])};
  Scale(port.dtype, image.channels, options).to_pixels(pixels.mutable_values<float>());
  for (const float value : pixels.values<float>()) {
    if (std::isnan(value)) throw Error("the output holds a NaN, which an image would hide");
    image.samples.push_back(std::lround(std::clamp(value, 0.0F, 1.0F) * 255));
  }
  const bool is_png = extension_of(path) == ".png";
  write_bytes(path, is_png ? codecs().encode_png(image) : codecs().encode_jpeg(image));
}

}  // namespace infer::cli
