#pragma once

#include <span>

#include "data/images.hpp"

namespace faultline::oracle {

/// A way in which images are often stored otherwise than a model learnt them.
struct Mishap {
  const char* cause;
  const char* cure;
  data::Images (*undo)(data::Images);
};

std::span<const Mishap> usual_mishaps();

}  // namespace faultline::oracle
