#pragma once

#include "core/matrix.hpp"

/// Matrices between the ranks. Every rank must make the same calls.
namespace faultline::ranks {

/// Overwrites the values with the first rank's, where another CPU's rounding could change a choice.
void take_from_first(Matrix& values);

}  // namespace faultline::ranks
