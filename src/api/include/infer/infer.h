#pragma once

// IWYU pragma: begin_exports
#include "infer/check.h"
#include "infer/compare.h"
#include "infer/compose.h"
#include "infer/context.h"
#include "infer/custom_operator.h"
#include "infer/device.h"
#include "infer/error.h"
#include "infer/lazy.h"
#include "infer/model.h"
#include "infer/report.h"
#include "infer/stop_check.h"
#include "infer/tensor.h"
#include "infer/tensor_file.h"
// IWYU pragma: end_exports
