#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "search/evaluator.hpp"

namespace faultline::search {

/// Chooses the images to test, by ask and tell.
class Strategy {
 public:
  virtual ~Strategy() = default;
  /// From one to `most` images, of any classes. `found` indexes the findings so far, by label.
  virtual Candidates ask(std::size_t most, std::span<const oracle::DuplicateIndex> found) = 0;
  /// The answers to the last `ask`. It is left out only when the search ends. The referee's
  /// verdicts are never told, so no search can seek the referee's blind spots.
  virtual void tell(const Replies& /*feedback*/) {}
};

/// The one loop: ask, evaluate, tell.
std::unique_ptr<Method> ask_and_tell(std::unique_ptr<Strategy> strategy);

}  // namespace faultline::search
