#pragma once

#include "fuzz/cases.h"

namespace infer::fuzz {

/// Makes one change to a case: to an attribute, a tensor, the wiring or the opset. New operators,
/// attributes and words come from the `donors`. The result is often still valid.
void mutate(pb::ModelProto& model, const std::vector<pb::ModelProto>& donors, Dice& dice);

}  // namespace infer::fuzz
