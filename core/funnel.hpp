#pragma once

#include <cstdint>

namespace faultline {

/// How many images passed each of the four tests of a finding, and all before it.
struct Funnel {
  std::int64_t queries = 0;
  std::int64_t failing = 0;
  std::int64_t realistic = 0;
  std::int64_t labelled = 0;
  std::int64_t distinct = 0;
};

}  // namespace faultline
