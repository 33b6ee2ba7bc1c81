#include "search/scheduler.hpp"

namespace faultline::search {

bool run_best_task(std::span<Task* const> tasks) {
  Task* best = nullptr;
  double most = 0;
  for (Task* task : tasks) {
    if (const double gain = task->gain(); gain > most) {
      best = task;
      most = gain;
    }
  }
  if (best != nullptr) best->step();
  return best != nullptr;
}

}  // namespace faultline::search
