#include "ops/matmul.h"

#include "backends/gpu/product.h"
#include "ops/block_matmul.h"

namespace infer::gpu {
namespace {

/// Nothing, unless one step leads from each position of these axes to the next.
std::optional<int64_t> single_step(const Strided& axes) {
  const Strided few = merged(axes);
  if (few.shape.size() > 1) return std::nullopt;
  return few.strides.empty() ? 0 : few.strides[0];
}

/// How a library sees a factor whose rows start at the axis `first`, if it can.
std::optional<MatrixProduct::Matrix> as_matrix(const Operand& x, int first) {
  const int last = x.rank() - 1;
  const auto batch_step = single_step(x.axes(0, first));
  const auto row_step = single_step(x.axes(first, last));
  if (!batch_step || !row_step || *batch_step < 0) return std::nullopt;
  if (x.stride(last) == 1 && *row_step >= x.size(last)) return {{false, *row_step, *batch_step}};
  if (*row_step == 1 && x.stride(last) >= volume(x.axes(first, last).shape)) {
    return {{true, x.stride(last), *batch_step}};
  }
  return std::nullopt;
}

/// Both factors get the result's batches.
void broadcast_factors(Binder& binder) {
  for (const int side : {0, 1}) {
    Operand& x = binder.inputs[side];
    Shape shape = binder.result.output.shape;
    std::copy(x.shape.end() - 2, x.shape.end(), shape.end() - 2);
    x = x.broadcast(shape);
  }
}

void bind_matmul(Binder& binder) {
  const int last = binder.result.output.rank() - 1;
  // One right factor for all the batches makes them rows of one product.
  const int first = volume(binder.inputs[1].axes(0, last - 1).shape) == 1 ? 0 : last - 1;
  broadcast_factors(binder);
  const Operand& left = binder.inputs[0];
  const Operand& right = binder.inputs[1];
  const Product product{.batches = volume(left.axes(0, first).shape),
                        .rows = volume(left.axes(first, last).shape),
                        .columns = right.size(last),
                        .depth = left.size(last),
                        .is_left_deep = left.stride(last) == 1,
                        .is_right_deep = right.stride(last - 1) == 1};

  auto a = as_matrix(left, first);
  auto b = as_matrix(right, last - 1);
  if (a && b && product.rows > kFewRows) {
    binder.try_library({left, right}, [&](Driver& driver, const Ending& ending) {
      return driver.multiply({binder.precision(), product.batches, product.rows, product.columns,
                              product.depth, *a, *b, ending});
    });
  }

  Code code;
  code.define("LEFT(batch, row, k)", factor(binder, 0, [&](const Operand& x) {
                const std::string line = code.offset("batch * ROWS + row", x.axes(0, last));
                return code.load(x, cat(line, " + ", code.offset("k", x, last)));
              }));
  code.define("RIGHT(batch, k, column)", factor(binder, 1, [&](const Operand& x) {
                const std::string matrix = code.offset("batch", x.axes(0, first));
                const std::string row = code.offset("k", x, last - 1);
                return code.load(x, cat(matrix, " + ", row, " + ", code.offset("column", x, last)));
              }));
  add_product(binder, code, product, sum_type(binder));
}

/// With its columns dense, a group reads each of them in one sweep. No library takes mixed types.
std::optional<Holding> hold_columns(const Site& site) {
  const Value left = site.inputs[0];
  const auto rows = product(std::span(left.shape()).first(left.rank() - 1)).constant();
  return Holding{1, Permutation::move(left.rank(), -1, -2), rows && *rows <= kFewRows};
}

void bind_block_matmul(Binder& binder) {
  const auto& op = *binder.op.as<BlockMatMul>();
  const Operand& left = binder.inputs[0];
  const Operand& levels = binder.inputs[1];
  const int last = left.rank() - 1;
  const int per_byte = 8 / op.bits;
  Code code;
  const auto in_column = [&](const Operand& x, const std::string& position) {
    const std::string column = code.offset("column", x, 0);
    return code.load(x, cat(column, " + ", code.offset(position, x.axes(1, x.rank()))));
  };
  const std::string block = cat("k / ", levels.size(2) * per_byte);
  const std::string level = cat('(', in_column(levels, cat("k / ", per_byte)), " >> (k % ",
                                per_byte, " * ", op.bits, ") & ", (1 << op.bits) - 1, ')');
  const std::string zero =
      binder.inputs.size() > 3 ? in_column(binder.inputs[3], block) : cat(op.middle_level());
  code.define("RIGHT(batch, k, column)",
              cat("((", level, " - ", zero, ") * ", in_column(binder.inputs[2], block), ')'));
  const std::string row = code.offset("row", left.axes(0, last));
  code.define("LEFT(batch, row, k)",
              code.load(left, cat(row, " + ", code.offset("k", left, last))));
  add_product(binder, code, {1, volume(left.axes(0, last).shape), levels.size(0), left.size(last)},
              binder.result.dtype);
}

}  // namespace

const KernelType kMatMul{
    .name = "product",
    .accepts = [](const Site& site) { return product_in<MatMul>(site.op) && can_multiply(site); },
    .bind = bind_matmul,
    .holding = hold_columns};

const KernelType kBlockMatMul{
    "block product",
    [](const Site& site) { return site.op.as<BlockMatMul>() && site.is_computable(); },
    bind_block_matmul};

}  // namespace infer::gpu
