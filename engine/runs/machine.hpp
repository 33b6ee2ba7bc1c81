#pragma once

#include "data/results/figures.hpp"

namespace faultline {

Machine this_machine();

}  // namespace faultline
