#include "decoder.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "infer/error.h"

namespace infer::cli {
namespace {

using Tokens = std::span<const std::int64_t>;

Tensor row_of(Tokens numbers) { return Tensor::copy(numbers, {1, std::ssize(numbers)}); }

Tensor positions(std::int64_t past, Tokens tokens) {
  std::vector<std::int64_t> numbers(tokens.size());
  std::iota(numbers.begin(), numbers.end(), past);
  return row_of(numbers);
}

/// How each input that exporters give to decoders follows from the cached and the new tokens.
const std::map<std::string_view, Tensor (*)(std::int64_t, Tokens)>& makers() {
  static const std::map<std::string_view, Tensor (*)(std::int64_t, Tokens)> table{
      {"input_ids", [](std::int64_t, Tokens tokens) { return row_of(tokens); }},
      {"position_ids", positions},
      {"cache_position",
       [](std::int64_t past, Tokens tokens) {
         return positions(past, tokens).reshaped({std::ssize(tokens)});
       }},
      {"attention_mask",
       [](std::int64_t past, Tokens tokens) {
         return row_of(std::vector<std::int64_t>(past + tokens.size(), 1));
       }},
      {"use_cache_branch", [](std::int64_t past, Tokens) { return Tensor::copy({past > 0}, {1}); }},
  };
  return table;
}

}  // namespace

Decoder::Decoder(const Model& model, Context& context, NamedTensors others, RunOptions options)
    : context_(context), inputs_(std::move(others)), options_(std::move(options)) {
  std::ranges::copy_if(model.inputs(), std::back_inserter(fed_),
                       [](const Port& input) { return feeds(input.name); });
  if (std::ranges::count(fed_, "input_ids", &Port::name) == 0) {
    throw Error(R"(--generate needs a model with an input "input_ids")");
  }
  options_.outputs = options_.last_position = {"logits"};
}

bool Decoder::feeds(std::string_view input) { return makers().contains(input); }

std::int64_t Decoder::feed(Tokens tokens) {
  for (const Port& input : fed_) {
    inputs_.set(input.name,
                makers().at(input.name)(context_.state_length(), tokens).cast(input.dtype));
  }
  outputs_ = {};
  outputs_ = context_.run(inputs_, options_);
  const Tensor logits = outputs_.at(0).cast(DType::F32);
  const std::span<const float> scores = logits.values<float>();
  std::int64_t best = 0;
  float highest = -std::numeric_limits<float>::infinity();
  for (std::int64_t token = 0; token < std::ssize(scores); ++token) {
    if (scores[token] > highest) [[unlikely]] {
      highest = scores[best = token];
    }
  }
  return best;
}

}  // namespace infer::cli
