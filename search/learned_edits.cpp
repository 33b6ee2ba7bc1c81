#include "search/learned_edits.hpp"

#include "search/by_yield.hpp"
#include "search/candidates.hpp"

namespace faultline::search {
namespace {

/// One edit of one real image after another.
class LearnedEdits final : public Method {
 public:
  LearnedEdits(Rule rule, const data::ImageSet& sources, std::vector<std::size_t> rows,
               Random random)
      : rule_(std::move(rule)),
        sources_(sources),
        rows_(std::move(rows)),
        order_(rows_.size(), random.fork("order")),
        random_(random) {}

  void step(Evaluator& evaluator) override {
    const std::size_t size = sources_.images.shape.is_large() ? 2 : 16;
    const std::size_t batches = batches_per_round(8);
    const std::vector<std::size_t> picks = order_.next(batches * size);
    test_batches(evaluator, batches, size, [&](std::size_t batch, std::size_t count) {
      std::vector<std::size_t> rows(count);
      for (std::size_t i = 0; i < count; ++i) rows[i] = rows_[picks[batch * size + i]];
      Random own = random_.fork("batch", batches_ + batch);
      return edited_candidates(sources_, rows, rule_.draw_edits({}, sources_, rows, own));
    });
    batches_ += batches;
    is_full_ = evaluator.is_full();
  }

  [[nodiscard]] bool reached_goal() const override { return is_full_; }

 private:
  Rule rule_;
  const data::ImageSet& sources_;
  std::vector<std::size_t> rows_;
  Shuffler order_;
  Random random_;
  std::size_t batches_ = 0;
  bool is_full_ = false;
};

}  // namespace

std::unique_ptr<Method> with_learned_edits(std::unique_ptr<Method> method,
                                           std::span<const Rule> rules,
                                           const data::ImageSet& sources,
                                           std::span<const std::size_t> rows,
                                           const Random& random) {
  std::vector<std::unique_ptr<Method>> families;
  for (const Rule& rule : rules) {
    std::vector<std::size_t> taken;
    std::ranges::copy_if(rows, std::back_inserter(taken),
                         [&](std::size_t row) { return rule.takes(sources, row); });
    if (!taken.empty())
      families.push_back(std::make_unique<LearnedEdits>(rule, sources, std::move(taken),
                                                        random.fork("learned", families.size())));
  }
  std::vector<std::unique_ptr<Method>> spaces;
  spaces.push_back(std::move(method));
  if (!families.empty()) spaces.push_back(shared_by_yield(std::move(families)));
  return shared_by_yield(std::move(spaces));
}

}  // namespace faultline::search
