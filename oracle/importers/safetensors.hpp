#pragma once

#include <map>
#include <string>

#include "core/path.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// The tensors of real numbers, as float32. Others, such as a batch norm's counter, are left out.
std::map<std::string, Weight> read_safetensors(const Path& path);

}  // namespace faultline::oracle
