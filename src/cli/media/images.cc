#include <libexif/exif-data.h>
#include <png.h>
#include <turbojpeg.h>

#include <memory>
#include <stdexcept>

#include "codecs.h"

namespace infer::cli::media {
namespace {

constexpr int kJpegQuality = 95;
/// Each scan of a progressive file is a pass over the whole image. Encoders make about ten.
constexpr int kMostJpegScans = 500;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void allocate(Image& image) {
  if (image.height * image.width > kMostPixels) {
    throw std::runtime_error("it has " + std::to_string(image.width) + 'x' +
                             std::to_string(image.height) + " pixels, and the limit is " +
                             std::to_string(kMostPixels) + " in all");
  }
  image.samples.resize(image.height * image.width * image.channels * image.sample_bytes);
}

/// From a JPEG file, or from an EXIF block with its header.
int orientation_in(std::string_view bytes) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(bytes_of(bytes), bytes.size()), exif_data_unref);
  if (!exif) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

struct PngReader {
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp, const char* message) { throw std::runtime_error(message); },
      [](png_structp, const char*) {});
  png_infop info = png_create_info_struct(png);
};

Image decode_png(std::string_view bytes) {
  const PngReader reader;
  const auto& [png, info] = reader;
  png_set_read_fn(png, &bytes, [](png_structp from, png_bytep to, size_t count) {
    std::string_view& rest = *static_cast<std::string_view*>(png_get_io_ptr(from));
    if (count > rest.size()) png_error(from, "it is truncated");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), count));
  });
  png_read_info(png, info);
  png_set_expand(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);

  Image image{.height = png_get_image_height(png, info),
              .width = png_get_image_width(png, info),
              .channels = png_get_channels(png, info),
              .sample_bytes = png_get_bit_depth(png, info) / 8};
  allocate(image);
  std::vector<png_bytep> rows;
  for (std::int64_t row = 0; row < image.height; ++row) {
    rows.push_back(&image.samples[row * png_get_rowbytes(png, info)]);
  }
  png_read_image(png, rows.data());
  png_read_end(png, info);

  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, info, &size, &exif) != 0) {
    image.orientation = orientation_in(std::string("Exif\0\0", 6).append(exif, exif + size));
  }
  return image;
}

class Jpeg {
 public:
  explicit Jpeg(int purpose) : handle_(tj3Init(purpose), tj3Destroy) {
    if (!handle_) throw std::bad_alloc();
  }

  /// A warning is an error too: it means that part of the image was made up.
  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) const {
    if (function(handle_.get(), arguments...) != 0) {
      throw std::runtime_error(tj3GetErrorStr(handle_.get()));
    }
  }
  int get(int parameter) const { return tj3Get(handle_.get(), parameter); }

 private:
  std::unique_ptr<void, decltype(&tj3Destroy)> handle_;
};

int pixel_format(const Image& image) { return image.channels == 1 ? TJPF_GRAY : TJPF_RGB; }

/// JPEG files hold each ink as the light that it lets through.
void inks_to_rgb(Image& image) {
  const std::int64_t pixels = image.height * image.width;
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
    const int black = image.samples[4 * pixel + 3];
    for (int channel = 0; channel < 3; ++channel) {
      image.samples[3 * pixel + channel] = (image.samples[4 * pixel + channel] * black + 127) / 255;
    }
  }
  image.channels = 3;
  image.samples.resize(3 * pixels);
}

Image decode_jpeg(std::string_view bytes) {
  const Jpeg jpeg(TJINIT_DECOMPRESS);
  jpeg.call(tj3Set, TJPARAM_STOPONWARNING, 1);
  jpeg.call(tj3Set, TJPARAM_SCANLIMIT, kMostJpegScans);
  jpeg.call(tj3DecompressHeader, bytes_of(bytes), bytes.size());
  const int colours = jpeg.get(TJPARAM_COLORSPACE);
  const bool is_inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
  Image image{.height = jpeg.get(TJPARAM_JPEGHEIGHT),
              .width = jpeg.get(TJPARAM_JPEGWIDTH),
              .channels = is_inks                ? 4
                          : colours == TJCS_GRAY ? 1
                                                 : 3,
              .orientation = orientation_in(bytes)};
  if (image.height < 1 || image.width < 1) throw std::runtime_error("it holds no image");
  allocate(image);
  jpeg.call(tj3Decompress8, bytes_of(bytes), bytes.size(), image.samples.data(), 0,
            is_inks ? TJPF_CMYK : pixel_format(image));
  if (is_inks) inks_to_rgb(image);
  return image;
}

}  // namespace

Image decode_image(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
  if (bytes.starts_with("\xff\xd8")) return decode_jpeg(bytes);
  throw std::runtime_error("it is neither a PNG nor a JPEG image");
}

std::string encode_png(const Image& image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = image.channels == 1   ? 0
                          : image.channels == 3 ? PNG_FORMAT_RGB
                                                : PNG_FORMAT_RGBA};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (!png_image_write_to_memory(&png, bytes.data(), &size, 0, image.samples.data(), 0, nullptr)) {
    throw std::runtime_error(png.message);
  }
  return bytes.erase(size);
}

std::string encode_jpeg(const Image& image) {
  if (image.channels == 4) throw std::runtime_error("JPEG has no alpha channel; use .png");
  const Jpeg jpeg(TJINIT_COMPRESS);
  const int sampling = image.channels == 1 ? TJSAMP_GRAY : TJSAMP_444;
  const int width = static_cast<int>(image.width);
  const int height = static_cast<int>(image.height);
  jpeg.call(tj3Set, TJPARAM_QUALITY, kJpegQuality);
  jpeg.call(tj3Set, TJPARAM_SUBSAMP, sampling);
  jpeg.call(tj3Set, TJPARAM_NOREALLOC, 1);
  size_t size = tj3JPEGBufSize(width, height, sampling);
  std::string bytes(size, '\0');
  auto* start = reinterpret_cast<unsigned char*>(bytes.data());
  jpeg.call(tj3Compress8, image.samples.data(), width, 0, height, pixel_format(image), &start,
            &size);
  return bytes.erase(size);
}

}  // namespace infer::cli::media
