#include "backends/cpu/onednn_bytes.h"

#include "backends/cpu/onednn.h"
#include "backends/cpu/processor.h"

namespace infer::cpu {

std::optional<OneDnnBytes> OneDnnBytes::plan(const Threads& threads, int64_t rows,
                                             const PackedBytes& weights) {
  using Type = dnnl::memory::data_type;
  using Format = dnnl::memory::format_tag;
  constexpr int64_t kTile = 16;  // The rows of an AMX tile, and the words in each.
  const Panels& panels = weights.panels();
  if (!processor().has_other_byte_products || rows < kTile || panels.depth % kTile != 0 ||
      panels.columns % panels.width != 0 || (panels.width != 64 && panels.width != 16)) {
    return std::nullopt;
  }
  const int64_t depth = panels.depth * PackedBytes::kBytesInWord;
  dnnl::matmul::primitive_desc chosen;
  dnnl::matmul primitive;
  onednn::with_threads(threads, [&](dnnl::stream&) {
    const Format in_panels = panels.width == 64 ? Format::BA16a64b4a : Format::BA16a16b4a;
    chosen = {onednn::engine(),
              {{rows, depth}, Type::u8, Format::ab},
              {{depth, panels.columns}, Type::s8, in_panels},
              {{rows, panels.columns}, Type::s32, Format::ab},
              onednn::attributes(),
              true};
    // Its other implementations are slow, or saturate.
    if (chosen && std::string_view(chosen.impl_info_str()).starts_with("brg")) {
      primitive = dnnl::matmul(chosen);
    }
  });
  if (!primitive) return std::nullopt;
  const auto run = [=, right = weights.data()](const void* left, void* sums, void* scratch) {
    onednn::with_threads(threads, [&](dnnl::stream& stream) {
      primitive.execute(
          stream, {{DNNL_ARG_SRC, onednn::memory_at(chosen.src_desc(), left)},
                   {DNNL_ARG_WEIGHTS, onednn::memory_at(chosen.weights_desc(), right)},
                   {DNNL_ARG_DST, onednn::memory_at(chosen.dst_desc(), sums)},
                   {DNNL_ARG_SCRATCHPAD, onednn::memory_at(chosen.scratchpad_desc(), scratch)}});
    });
  };
  return OneDnnBytes{
      run, ceil_div(static_cast<int64_t>(chosen.scratchpad_desc().get_size()), sizeof(float))};
}

}  // namespace infer::cpu
