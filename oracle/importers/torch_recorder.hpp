#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

#include "oracle/graph/compose.hpp"

namespace faultline::oracle {

/// The graph of the LibTorch operators that `forward` applies to `input`, a batch. Watching a run,
/// instead of reading the module's code, settles its loops, branches and shape arithmetic.
Graph record_graph(const at::Tensor& input, BatchAxis batch,
                   const std::function<std::vector<at::Tensor>(const at::Tensor&)>& forward);

}  // namespace faultline::oracle
