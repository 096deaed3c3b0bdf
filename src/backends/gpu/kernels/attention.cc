#include "ops/attention.h"

#include "backends/gpu/kernel_table.h"
#include "backends/gpu/numbers.h"

namespace infer::gpu {
namespace {

constexpr int64_t kMostDepth = 256;

/// A group takes ROWS queries that share a head of keys, and goes through a span of those keys,
/// KEYS at a time. It keeps a running softmax, so scores never leave local memory. The threads of a
/// row share first its keys, and then the elements of its result.
constexpr std::string_view kAttentionBody = R"(
#define LANES (THREADS / ROWS)
#define FOR_OWN(i, n, end) \
  _Pragma("unroll") for (int n = 0, i = lane; n < (end + LANES - 1) / LANES; ++n, i += LANES) \
    if (i < end)
  LOCAL float queries[ROWS][DEPTH + 1];
  LOCAL float tile[KEYS][GREATER(DEPTH, VALUE_DEPTH) + 1];
  LOCAL float scores[ROWS][KEYS + 1];
  LOCAL float weights[ROWS][KEYS + 1];
  const int slot = THREAD / LANES, lane = THREAD % LANES;
  const idx blocks = (HEAD_ROWS + ROWS - 1) / ROWS;
  const idx span = GROUP % SPANS, head = GROUP / SPANS / blocks;
  const idx wanted_row = GROUP / SPANS % blocks * ROWS + slot;
  const idx row = head * HEAD_ROWS + LESSER(wanted_row, HEAD_ROWS - 1);
  const idx end = LESSER((span + 1) * SPAN_LENGTH, LENGTH);

  float top = -INF, total = 0, sums[(VALUE_DEPTH + LANES - 1) / LANES];
  FOR_OWN(d, own, VALUE_DEPTH) sums[own] = 0;
  FOR_OWN(d, own, DEPTH) queries[slot][d] = QUERY(row, d);
  for (idx first = span * SPAN_LENGTH; first < end; first += KEYS) {
    for (int i = THREAD; i < KEYS * DEPTH; i += THREADS) {
      tile[i / DEPTH][i % DEPTH] = first + i / DEPTH < end ? KEY(first + i / DEPTH, i % DEPTH) : 0;
    }
    BARRIER;
    float products[(KEYS + LANES - 1) / LANES];
    FOR_OWN(k, own, KEYS) products[own] = 0;
    for (int d = 0; d < DEPTH; ++d) {
      const float query = queries[slot][d];
      FOR_OWN(k, own, KEYS) products[own] += query * tile[k][d];
    }
    FOR_OWN(k, own, KEYS) scores[slot][k] = first + k < end ? SCORE(products[own], first + k) : -INF;
    BARRIER;
    for (int i = THREAD; i < KEYS * VALUE_DEPTH; i += THREADS) {
      const int k = i / VALUE_DEPTH, d = i % VALUE_DEPTH;
      tile[k][d] = first + k < end ? VALUE(first + k, d) : 0;
    }
    const float old_top = top;
    for (int k = 0; k < KEYS; ++k) top = fmax(top, scores[slot][k]);
    const float shift = top == -INF ? 0 : top, shrink = exp(old_top - shift);
    FOR_OWN(k, own, KEYS) weights[slot][k] = exp(scores[slot][k] - shift);
    BARRIER;
    total *= shrink;
    FOR_OWN(d, own, VALUE_DEPTH) sums[own] *= shrink;
    for (int k = 0; k < KEYS; ++k) {
      const float weight = weights[slot][k];
      total += weight;
      FOR_OWN(d, own, VALUE_DEPTH) sums[own] += weight * tile[k][d];
    }
    BARRIER;
  }
  if (wanted_row < HEAD_ROWS) {
#ifdef PARTS
    const idx part = (row * SPANS + span) * (VALUE_DEPTH + 2);
    FOR_OWN(d, own, VALUE_DEPTH) PARTS[part + 2 + d] = sums[own];
    if (lane == 0) PARTS[part] = top, PARTS[part + 1] = total;
#else
    FOR_OWN(d, own, VALUE_DEPTH) PUT(row, d, sums[own], total);
#endif
  }
)";

constexpr std::string_view kMergeBody = R"(
  const idx row = at / VALUE_DEPTH, d = at % VALUE_DEPTH;
  const idx first = row * SPANS * (VALUE_DEPTH + 2), end = first + SPANS * (VALUE_DEPTH + 2);
  float top = -INF, total = 0, sum = 0;
  for (idx part = first; part < end; part += VALUE_DEPTH + 2) top = fmax(top, PARTS[part]);
  for (idx part = first; part < end; part += VALUE_DEPTH + 2) {
    const float share = exp(PARTS[part] - top);
    total += share * PARTS[part + 1];
    sum += share * PARTS[part + 2 + d];
  }
  PUT(row, d, sum, total);
)";

/// The result's positions, with its axes in the order of the queries'.
Strided result_by_heads(const Shape& result) {
  const Permutation order = Permutation::move(4, 1, 2);
  return {order(result), order(row_major_strides(result))};
}

/// A *row* counts the queries of all batches and heads.
void define_put(const Binder& binder, Code& code) {
  binder.result.define_store(code);
  Strided rows = result_by_heads(binder.result.output.shape);
  code.define("VALUE_DEPTH", cat(rows.shape.back()));
  rows.shape.back() = 1;
  const bool zeroes = binder.op.as<Attention>()->zeroes_nan_weights;
  code.define("PUT(row, d, sum, total)", cat("STORE(", code.offset("row", rows), " + d, ",
                                             zeroes ? "!(total > 0) ? 0 : " : "", "sum / total)"));
}

void define_operands(const Binder& binder, Code& code) {
  const auto& op = *binder.op.as<Attention>();
  const auto by_row = [&](const Operand& x, const std::string& last) {
    const std::string start = code.offset("row", x.axes(0, 3));
    return code.load(x, cat(start, " + ", code.offset(last, x, 3)));
  };
  const auto by_head = [&](const Operand& x) {
    const std::string start = code.offset("head", x.axes(0, 2));
    const std::string key = code.offset("key", x, 2);
    return code.load(x, cat(start, " + ", key, " + ", code.offset("d", x, 3)));
  };
  code.define("QUERY(row, d)", by_row(binder.inputs[0], "d"));
  code.define("KEY(key, d)", by_head(binder.inputs[1]));
  code.define("VALUE(key, d)", by_head(binder.inputs[2]));

  Shape scores = binder.inputs[0].shape;
  scores.back() = binder.inputs[1].size(2);
  const auto of_score = [&](int input) {
    return by_row(binder.inputs[input].broadcast(scores), "key");
  };
  std::string score = "product";
  if (op.tanh_scale) score = cat("tanh(product * ", literal(*op.tanh_scale, DType::F32), ')');
  score += cat(" * ", literal(op.scale, DType::F32));
  if (binder.inputs.size() > 4) score = cat('(', of_score(4), " != 0 ? ", score, " : 0)");
  if (binder.inputs.size() > 3) score += cat(" + ", of_score(3));
  code.define("SCORE(product, key)", cat('(', score, ')'));
}

/// A library plans for each length, so it gets no decoder's steps.
void try_library(Binder& binder) {
  const auto& op = *binder.op.as<Attention>();
  if (binder.inputs.size() > 3 || op.tanh_scale || op.zeroes_nan_weights ||
      binder.inputs[0].size(2) == 1) {
    return;
  }
  const auto layout = [&](int input) { return binder.inputs[input].axes(0, 4); };
  binder.try_library(binder.inputs, [&](Driver& driver, const Ending& /*ending*/) {
    return driver.attend(
        {binder.result.dtype,
         {layout(0), layout(1), layout(2), result_by_heads(binder.result.output.shape)},
         static_cast<float>(op.scale)});
  });
}

void bind_attention(Binder& binder) {
  try_library(binder);
  const Operand& queries = binder.inputs[0];
  const Operand& values = binder.inputs[2];
  const int64_t heads = values.size(0) * values.size(1);
  const int64_t head_rows = queries.size(1) / values.size(1) * queries.size(2);
  const int64_t length = values.size(2);

  int64_t rows = head_rows <= 8 ? 4 : 32;
  int64_t keys = head_rows <= 8 ? 64 : 32;
  const auto local_floats = [&] {
    return rows * (queries.size(3) + 2 * keys + 3) +
           keys * (std::max(queries.size(3), values.size(3)) + 1);
  };
  while (local_floats() * 4 > binder.traits().local_bytes && keys > 1) {
    (rows > keys ? rows : keys) /= 2;
  }

  // One query is too little work for a device, unless its keys are shared out. They always are, so
  // that all of a decoder's steps have the same kernels.
  constexpr int64_t kMostSpans = 64;
  const bool is_split = queries.size(2) == 1;
  const int64_t span_length = is_split ? round_up(ceil_div(length, kMostSpans), keys) : length;
  const int64_t spans = ceil_div(length, span_length);

  Code code;
  define_operands(binder, code);
  code.define("ROWS", cat(rows));
  code.define("KEYS", cat(keys));
  code.define("DEPTH", cat(queries.size(3)));
  code.number("HEAD_ROWS", head_rows);
  code.number("LENGTH", length);
  code.number("SPANS", spans);
  code.number("SPAN_LENGTH", span_length);
  const int64_t groups = heads * ceil_div(head_rows, rows) * spans;
  if (!is_split) {
    define_put(binder, code);
    return binder.add_groups("attention", code, groups, kAttentionBody);
  }
  // Its size must not change at each step, or the arena would be laid out anew.
  const Operand parts =
      binder.scratch(DType::F32, {heads * head_rows, kMostSpans, values.size(3) + 2});
  code.define("VALUE_DEPTH", cat(values.size(3)));
  code.define("PARTS", code.pointer(parts));
  binder.add_groups("attention", code, groups, kAttentionBody);

  Code merge;
  define_put(binder, merge);
  merge.define("PARTS", merge.pointer(parts));
  merge.number("SPANS", spans);
  binder.add_each("attention_merge", merge, volume(binder.result.output.shape), kMergeBody);
}

bool accepts(const Site& site) {
  const auto* op = site.op.as<Attention>();
  if (!op || !site.is_computable() || site.inputs[0].dtype() == DType::F64) return false;
  // Weights can be rounded only once all of them are known.
  if (op->weight_type.value_or(site.inputs[0].dtype()) != site.inputs[0].dtype()) return false;
  return !ask_less(kMostDepth, site.inputs[0].size(3)) &&
         !ask_less(kMostDepth, site.inputs[2].size(3));
}

}  // namespace

const KernelType kAttention{"tiled attention", accepts, bind_attention, false};

}  // namespace infer::gpu
