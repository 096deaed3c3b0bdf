#include <nlohmann/json.hpp>

#include "infer/report.h"
#include "page.h"

namespace infer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(TensorReport, names, type, bytes, is_output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(StepReport, name, op, kernel, result, flops,
                                                  bytes_read, bytes_written, milliseconds,
                                                  live_bytes, inputs, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(GraphReport, steps, tensors, operator_counts,
                                                  flops, bytes_read, bytes_written,
                                                  peak_activation_bytes)
NLOHMANN_DEFINE_DERIVED_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(PlanReport, GraphReport, model, device,
                                                          original, guards, patches, declined)

std::string to_html(const PlanReport& plan) {
  // Names come from the model's file. They need not be UTF-8, and must not end the script element.
  std::string data;
  for (const char letter :
       nlohmann::json(plan).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {
    data += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  constexpr std::string_view kPlaceholder = "PLAN_AS_JSON";
  std::string page(kPage);
  return page.replace(page.find(kPlaceholder), kPlaceholder.size(), data);
}

}  // namespace infer
