#pragma once

#include <span>

namespace faultline::search {

/// Work that helps to decide some questions, a batch of queries at a time.
class Task {
 public:
  virtual ~Task() = default;
  /// Its chance to decide something, for each query that this would cost. 0 when it has no work.
  virtual double gain() = 0;
  /// Runs one batch. It is called only after a `gain` above 0.
  virtual void step() = 0;
};

/// Gives the next batch to the task with the greatest gain. False when none has work.
bool run_best_task(std::span<Task* const> tasks);

}  // namespace faultline::search
