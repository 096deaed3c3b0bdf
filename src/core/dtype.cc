#include "infer/dtype.h"

#include <array>

#include "infer/tensor.h"

namespace infer {
namespace {

struct Row {
  std::string_view name;
  std::size_t size;
};

constexpr auto kRows = std::to_array<Row>({
    {"bool", 1},
    {"int2", 1},
    {"int4", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint2", 1},
    {"uint4", 1},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float4_e2m1fn", 1},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"float8_e8m0fnu", 1},
    {"bfloat16", 2},
    {"float16", 2},
    {"float32", 4},
    {"float64", 8},
    {"string", sizeof(std::string)},
    {"sequence", sizeof(Tensor)},
    {"map", sizeof(Tensor)},
    {"none", sizeof(Tensor)},
});
static_assert(kRows.size() == static_cast<std::size_t>(DType::None) + 1);

}  // namespace

std::string_view name_of(DType dtype) { return kRows[static_cast<std::size_t>(dtype)].name; }
std::size_t size_of(DType dtype) { return kRows[static_cast<std::size_t>(dtype)].size; }

}  // namespace infer
