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
    const std::vector<EvaluatedBatch> batches =
        test_batches(evaluator, (count + kEvaluatedAtOnce - 1) / kEvaluatedAtOnce, kEvaluatedAtOnce,
                     [&](std::size_t batch, std::size_t /*size*/) {
                       std::vector<std::size_t> rows(
                           std::min(kEvaluatedAtOnce, count - batch * kEvaluatedAtOnce));
                       std::iota(rows.begin(), rows.end(), batch * kEvaluatedAtOnce);
                       return selected(asked, rows);
                     });
    if (evaluator.must_stop()) return;

    Feedback feedback{std::vector<Matrix>(batches.at(0).log_probabilities.size())};
    for (const EvaluatedBatch& batch : batches) {
      for (std::size_t model = 0; model < feedback.log_probabilities.size(); ++model)
        append_rows(feedback.log_probabilities[model], batch.log_probabilities[model]);
    }
    strategy_->tell(feedback);
  }

 private:
  std::unique_ptr<Strategy> strategy_;
};

}  // namespace

Feedback Feedback::slice(Index first, Index size) const {
  Feedback part;
  for (const Matrix& answers : log_probabilities)
    part.log_probabilities.emplace_back(answers.middleRows(first, size));
  return part;
}

std::unique_ptr<Method> ask_and_tell(std::unique_ptr<Strategy> strategy) {
  return std::make_unique<AskAndTell>(std::move(strategy));
}

}  // namespace faultline::search
