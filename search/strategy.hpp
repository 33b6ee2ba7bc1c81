#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "search/evaluator.hpp"

namespace faultline::search {

/// What a strategy learns of the images that it asked for. The referee's verdicts are never part of
/// it, so no search can seek the referee's blind spots.
struct Feedback {
  [[nodiscard]] Feedback slice(Index first, Index size) const;

  std::vector<Matrix> log_probabilities;  ///< Per model, a row per image.
};

/// Chooses the images to test, by ask and tell.
class Strategy {
 public:
  virtual ~Strategy() = default;
  /// From one to `most` images, of any classes. `found` indexes the findings so far, by label.
  virtual Candidates ask(std::size_t most, std::span<const oracle::DuplicateIndex> found) = 0;
  /// The answers to the last `ask`. It is left out only when the search ends.
  virtual void tell(const Feedback& /*feedback*/) {}
};

/// The one loop: ask, evaluate, tell.
std::unique_ptr<Method> ask_and_tell(std::unique_ptr<Strategy> strategy);

}  // namespace faultline::search
