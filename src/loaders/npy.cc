#include "loaders/npy.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <system_error>

#include "core/checked.h"
#include "core/error.h"
#include "loaders/byte_source.h"
#include "loaders/elements.h"
#include "loaders/file_kind.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "\x93NUMPY";

struct NumpyType {
  std::string_view code;
  DType dtype;
};

constexpr auto kTypes = std::to_array<NumpyType>({
    {"b1", DType::Bool},
    {"i1", DType::I8},
    {"i2", DType::I16},
    {"i4", DType::I32},
    {"i8", DType::I64},
    {"u1", DType::U8},
    {"u2", DType::U16},
    {"u4", DType::U32},
    {"u8", DType::U64},
    {"f2", DType::F16},
    {"f4", DType::F32},
    {"f8", DType::F64},
});

struct Header {
  std::string descr;  ///< A byte order, a kind and a width, as in "<f4" or "|S12".
  bool fortran_order = false;
  Shape shape;
};

/// Takes a leading number off `text`.
int64_t take_number(std::string_view& text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || number < 0) fail("its header is damaged");
  text.remove_prefix(end - text.data());
  return number;
}

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

/// Parses a Python literal such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
Header parse_header(std::string_view literal) {
  const auto value_of = [&](std::string_view key) {
    const size_t found = literal.find(key);
    if (found == std::string_view::npos) fail("its header has no ", quote(key));
    std::string_view value = literal.substr(found + key.size());
    skip(value, "'\": ");
    return value;
  };
  const std::string_view descr = value_of("descr");
  if (descr.starts_with('[')) unsupported("arrays of records are not supported");
  Header header{std::string(descr.substr(0, descr.find_first_of("'\""))),
                value_of("fortran_order").starts_with("True")};
  if (header.descr.size() < 2) fail("its header is damaged");
  std::string_view sizes = value_of("shape");
  // Python 2 put an L after each size.
  for (skip(sizes, "( "); !sizes.starts_with(')'); skip(sizes, "L, ")) {
    header.shape.push_back(take_number(sizes));
  }
  return header;
}

/// A stream that knows how much is left, so that no claim in a header is believed unchecked.
class Reader {
 public:
  Reader(std::uint64_t size, const ReadNext& read_next) : left_(size), read_next_(read_next) {}

  Header read_header() {
    if (left_ < kMagic.size() || read_text(kMagic.size()) != kMagic) {
      fail("it is not a NumPy array");
    }
    const int version = static_cast<unsigned char>(read_text(2).front());
    if (version < 1 || version > 3) unsupported("version ", version, " of .npy is not supported");
    std::uint32_t length = 0;
    read(&length, version == 1 ? 2 : 4);
    return parse_header(read_text(length));
  }

  /// Reads all that is left, as a row-major tensor.
  Tensor read_body(DType dtype, const Shape& shape, bool big_endian) {
    const auto width = static_cast<int64_t>(size_of(dtype));
    const int64_t needed = checked_mul(volume(shape), width);
    if (left_ != needed) {
      fail(left_ < needed ? "it is truncated: " : "", "it holds ", left_,
           " bytes of values, but its header calls for ", needed);
    }
    Tensor tensor = Tensor::uninitialized(dtype, shape);
    const std::span<std::uint8_t> bytes = bytes_of(tensor);
    read(bytes.data(), bytes.size());
    for (size_t i = 0; big_endian && i < bytes.size(); i += width) {
      std::ranges::reverse(bytes.subspan(i, width));
    }
    normalize_bools(tensor);
    return tensor;
  }

 private:
  void require(std::uint64_t length) const {
    if (length > left_) fail("it is truncated within its header");
  }

  void read(void* buffer, std::uint64_t length) {
    require(length);
    read_next_(buffer, length);
    left_ -= length;
  }

  std::string read_text(std::uint64_t length) {
    require(length);
    std::string text(length, '\0');
    read(text.data(), length);
    return text;
  }

  std::uint64_t left_;
  const ReadNext& read_next_;
};

/// Converts between UTF-8 and UTF-32, which the standard library now does only for paths.
template <class Result, class Text>
Result transcode(const Text& text) {
  try {
    return fs::path(text).string<typename Result::value_type>();
  } catch (const fs::filesystem_error&) {
    fail("a string is not valid Unicode");
  }
}

/// `padded` has a row for each string: bytes or code points, with zeros after them.
template <class Unit>
Tensor unpad_strings(const Tensor& padded, const Shape& shape) {
  const int64_t width = padded.shape().back();
  const auto* row = static_cast<const Unit*>(padded.data());
  Tensor strings = Tensor::zeros(DType::String, shape);
  for (std::string& string : strings.mutable_values<std::string>()) {
    std::basic_string<Unit> units(row, row + width);
    units.erase(units.find_last_not_of(Unit()) + 1);
    string = transcode<std::string>(units);
    row += width;
  }
  return strings;
}

Tensor pad_strings(const Tensor& strings) {
  std::vector<std::u32string> rows;
  int64_t width = 1;
  for (const std::string& string : strings.values<std::string>()) {
    rows.push_back(transcode<std::u32string>(string));
    width = std::max<int64_t>(width, std::ssize(rows.back()));
  }
  Tensor padded = Tensor::zeros(DType::U32, {strings.size(), width});
  for (size_t i = 0; i < rows.size(); ++i) {
    std::ranges::copy(rows[i], &padded.mutable_values<std::uint32_t>()[i * width]);
  }
  return padded;
}

Tensor read_elements(Reader& reader, std::string_view descr, const Shape& shape) {
  const bool big_endian = descr[0] == '>';
  const char kind = descr[1];
  if (kind == 'U' || kind == 'S') {
    std::string_view width = descr.substr(2);
    const Shape rows = {volume(shape), take_number(width)};
    if (kind == 'S') return unpad_strings<char>(reader.read_body(DType::U8, rows, false), shape);
    return unpad_strings<char32_t>(reader.read_body(DType::U32, rows, big_endian), shape);
  }
  if (kind == 'O') {
    unsupported("it holds Python objects. Convert them with .astype() and save again.");
  }
  const auto type = std::ranges::find(kTypes, descr.substr(1), &NumpyType::code);
  if (type == kTypes.end()) unsupported("NumPy's type ", quote(descr), " is not supported");
  return reader.read_body(type->dtype, shape, big_endian);
}

/// Reverses the order of the axes.
Tensor transposed(const Tensor& tensor) {
  const auto reversed = [](const Shape& sizes) { return Shape(sizes.rbegin(), sizes.rend()); };
  return tensor.view(reversed(tensor.shape()), reversed(tensor.strides())).contiguous();
}

std::string encode_header(std::string_view code, const Shape& shape) {
  std::string literal = cat("{'descr': '<", code, "', 'fortran_order': False, 'shape': (",
                            join(shape, ", "), shape.size() == 1 ? "," : "", "), }");
  // After the magic come two bytes of version and two of length. The values start aligned.
  const int64_t preamble = kMagic.size() + 4;
  const int64_t length = round_up(preamble + std::ssize(literal) + 1, 64) - preamble;
  literal.resize(length - 1, ' ');
  return cat(kMagic, '\1', '\0', static_cast<char>(length % 256), static_cast<char>(length / 256),
             literal, '\n');
}

}  // namespace

Tensor decode_npy(std::uint64_t size, const ReadNext& read_next) {
  Reader reader(size, read_next);
  Header header = reader.read_header();
  if (!header.fortran_order) return read_elements(reader, header.descr, header.shape);
  std::ranges::reverse(header.shape);
  return transposed(read_elements(reader, header.descr, header.shape));
}

EncodedNpy encode_npy(const Tensor& tensor) {
  if (is_container(tensor.dtype())) unsupported("NumPy's files cannot hold a ", tensor.dtype());
  const DType dtype = npy_dtype(tensor.dtype());
  const Tensor body = (dtype == tensor.dtype() ? tensor : tensor.cast(dtype)).contiguous();
  if (dtype == DType::String) {
    const Tensor padded = pad_strings(body);
    return {encode_header(cat('U', padded.shape().back()), body.shape()), padded};
  }
  const auto type = std::ranges::find(kTypes, dtype, &NumpyType::dtype);
  return {encode_header(type->code, body.shape()), body};
}

DType npy_dtype(DType dtype) {
  if (!is_plain(dtype) || std::ranges::count(kTypes, dtype, &NumpyType::dtype) > 0) return dtype;
  if (is_float(dtype)) return DType::F32;
  return is_signed_integer(dtype) ? DType::I8 : DType::U8;
}

Tensor read_npy(const fs::path& path) {
  const ByteSource source(path);
  std::uint64_t offset = 0;
  const auto read_next = [&](void* buffer, std::uint64_t length) {
    source.read({offset, length}, buffer);
    offset += length;
  };
  return parse_as("a NumPy array", source, [&] { return decode_npy(source.size(), read_next); });
}

void write_npy(const fs::path& path, const Tensor& tensor) {
  const auto [header, body] = encode_npy(tensor);
  const fs::path partial = cat(path.native(), '.', gettid(), ".partial");
  std::ofstream file(partial, std::ios::binary);
  file << header << std::string_view(static_cast<const char*>(body.data()), body.byte_size());
  file.close();
  if (!file || rename(partial.c_str(), path.c_str()) != 0) {
    const std::string reason = std::generic_category().message(errno);
    unlink(partial.c_str());
    fail(reason);
  }
}

}  // namespace infer
