#include "backends/gpu/product.h"

#include "backends/gpu/lanes.h"
#include "backends/gpu/numbers.h"

namespace infer::gpu {
namespace {

/// A group makes a square of the result, from slabs of both factors that it first brings into
/// local memory. Each thread keeps EACH x EACH sums in registers.
constexpr std::string_view kTiles = R"(
#define SIDE (16 * EACH)
#define SLAB 16
  LOCAL T lefts[SLAB][SIDE + 1];
  LOCAL T rights[SLAB][SIDE + 1];
  const idx across = (COLUMNS + SIDE - 1) / SIDE, down = (ROWS + SIDE - 1) / SIDE;
  const idx first_row = GROUP % down * SIDE, first_column = GROUP / down % across * SIDE;
  const idx batch = GROUP / down / across;
  const int fast = THREAD % 16, slow = THREAD / 16;
  const int left_k = IS_LEFT_DEEP ? fast : slow, left_row = IS_LEFT_DEEP ? slow : fast;
  const int right_k = IS_RIGHT_DEEP ? fast : slow, right_column = IS_RIGHT_DEEP ? slow : fast;
  T sums[EACH][EACH];
#define FOR_EACH(i) _Pragma("unroll") for (int i = 0; i < EACH; ++i)
  FOR_EACH(i) FOR_EACH(j) sums[i][j] = 0;
  for (idx start = 0; start < DEPTH; start += SLAB) {
    const idx k_of_left = LESSER(start + left_k, DEPTH - 1);
    const idx k_of_right = LESSER(start + right_k, DEPTH - 1);
    FOR_EACH(i) {
      const idx row = LESSER(first_row + left_row + 16 * i, ROWS - 1);
      const idx column = LESSER(first_column + right_column + 16 * i, COLUMNS - 1);
      const T a = LEFT(batch, row, k_of_left), b = RIGHT(batch, k_of_right, column);
      lefts[left_k][left_row + 16 * i] = start + left_k < DEPTH ? a : 0;
      rights[right_k][right_column + 16 * i] = start + right_k < DEPTH ? b : 0;
    }
    BARRIER;
    for (int k = 0; k < SLAB; ++k) {
      FOR_EACH(i) FOR_EACH(j) sums[i][j] += lefts[k][slow + 16 * i] * rights[k][fast + 16 * j];
    }
    BARRIER;
  }
  FOR_EACH(i) FOR_EACH(j) {
    const idx row = first_row + slow + 16 * i, column = first_column + fast + 16 * j;
    if (row < ROWS && column < COLUMNS) STORE(POSITION(batch, row, column), TOTAL(sums[i][j]));
  }
)";

/// A line is EACH results of one column, and its lanes share the depth.
constexpr std::string_view kDots = R"(
  LOCAL T partial[EACH][THREADS];
  const idx column = line % COLUMNS, batch = line / COLUMNS % BATCHES;
  const idx first_row = line / COLUMNS / BATCHES * EACH;
  T sums[EACH];
#define FOR_EACH(i) _Pragma("unroll") for (int i = 0; i < EACH; ++i)
  FOR_EACH(i) sums[i] = 0;
  ALONG_LINE(k, DEPTH) {
    const T b = RIGHT(batch, k, column);
    FOR_EACH(i) {
      const idx row = LESSER(first_row + i, ROWS - 1);
      sums[i] += (T)LEFT(batch, row, k) * b;
    }
  }
  FOR_EACH(i) partial[i][THREAD] = sums[i];
  FOLD_LANES(for (int i = 0; i < EACH; ++i) partial[i][THREAD] += partial[i][other]);
  if (is_live && lane == 0) {
    for (int i = 0; i < EACH && first_row + i < ROWS; ++i) {
      STORE(POSITION(batch, first_row + i, column), TOTAL(partial[i][THREAD]));
    }
  }
)";

}  // namespace

void add_product(Binder& binder, Code& code, const Product& product, DType dtype) {
  const auto [batches, rows, columns, depth, are_batches_inner, is_left_deep, is_right_deep] =
      product;
  binder.result.define_store(code);
  // Integers wrap.
  code.define("T", is_float(dtype) ? register_type(dtype) : "u32");
  code.define("TOTAL(sum)", is_float(dtype) ? "(sum)" : "(int)(sum)");
  code.number("BATCHES", batches);
  code.number("ROWS", rows);
  code.number("COLUMNS", columns);
  code.number("DEPTH", depth);
  code.define("POSITION(batch, row, column)", are_batches_inner
                                                  ? "(((row) * BATCHES + batch) * COLUMNS + column)"
                                                  : "((batch * ROWS + (row)) * COLUMNS + column)");
  if (rows <= kFewRows || columns < kFewRows) {
    const int64_t each = rows == 1 ? 1 : 4;
    code.define("EACH", cat(each));
    binder.set_method("dot products");
    const bool is_dense = is_right_deep || (batches * columns == 1 && is_left_deep);
    return add_lines(binder, "dots", code, ceil_div(rows, each) * batches * columns, depth,
                     is_dense, kDots);
  }
  const auto groups_with = [&](int64_t side) {
    return product.batches * ceil_div(product.rows, side) * ceil_div(product.columns, side);
  };
  constexpr int64_t kGroupsThatFillAGpu = 64;
  const int64_t each = groups_with(64) >= kGroupsThatFillAGpu ? 4 : 2;
  code.define("EACH", cat(each));
  code.number("IS_LEFT_DEEP", is_left_deep);
  code.number("IS_RIGHT_DEEP", is_right_deep);
  binder.set_method("tiles");
  binder.add_groups("tiles", code, groups_with(16 * each), kTiles);
}

bool can_multiply(const Site& site) {
  return site.is_computable() && (site.op.as<IntegerProduct>() || is_float(site.inputs[0].dtype()));
}

std::string factor(const Binder& binder, int side,
                   const std::function<std::string(const Operand&)>& read) {
  const Operand& x = binder.inputs[side];
  const std::string element = read(x);
  if (!binder.op.as<IntegerProduct>()) return cat('(', element, ')');
  return cat('(', element, " - ", read(binder.inputs[side + 2].broadcast(x.shape)), ')');
}

DType sum_type(const Binder& binder) {
  return binder.op.as<IntegerProduct>() ? DType::I32 : binder.result.dtype;
}

}  // namespace infer::gpu
