#pragma once

#include "engine/figures.hpp"

namespace faultline {

Machine this_machine();

}  // namespace faultline
