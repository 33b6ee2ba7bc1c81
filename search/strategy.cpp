#include "search/strategy.hpp"

#include <numeric>

#include "search/candidates.hpp"

namespace faultline::search {

namespace {

/// Small enough that every core has work, and that a stop need not wait long.
constexpr std::size_t kEvaluatedAtOnce = 32;

class AskAndTell final : public Method {
 public:
  explicit AskAndTell(std::unique_ptr<Strategy> strategy) : strategy_(std::move(strategy)) {}

  void step(Evaluator& evaluator) override {
    const Candidates asked = strategy_->ask(evaluator.queries_left(), evaluator.found());
    const std::size_t count = asked.origins.size();
    const std::size_t size = asked.images.shape.count_at_same_cost(kEvaluatedAtOnce);
    const std::vector<EvaluatedBatch> batches = test_batches(
        evaluator, (count + size - 1) / size, size, [&](std::size_t batch, std::size_t /*size*/) {
          std::vector<std::size_t> rows(std::min(size, count - batch * size));
          std::iota(rows.begin(), rows.end(), batch * size);
          return selected(asked, rows);
        });
    if (evaluator.must_stop()) return;
    Replies feedback;
    for (const EvaluatedBatch& batch : batches) feedback.append(batch.replies);
    strategy_->tell(feedback);
  }

 private:
  std::unique_ptr<Strategy> strategy_;
};

}  // namespace

std::unique_ptr<Method> ask_and_tell(std::unique_ptr<Strategy> strategy) {
  return std::make_unique<AskAndTell>(std::move(strategy));
}

}  // namespace faultline::search
