#pragma once

#include <span>

#include "data/images.hpp"

namespace faultline::oracle {

/// A way in which images are often stored otherwise than a model learnt them.
struct DataMistake {
  const char* cause;
  const char* cure;
  data::Images (*undo)(data::Images);
};

std::span<const DataMistake> data_mistakes();

}  // namespace faultline::oracle
