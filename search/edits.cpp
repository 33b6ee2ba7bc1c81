// The method `edits`. For one real image after another, NSGA-II seeks the mildest named edits that
// fail. Only those go to the referee.

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "search/candidates.hpp"
#include "search/evolution.hpp"
#include "search/methods.hpp"
#include "search/spaces/space.hpp"

namespace faultline::search {
namespace {

struct EditSettings {
  int population = 6;                ///< With these generations, an image costs 19 queries.
  std::size_t generations = 3;       ///< One finds a failure, and two make it milder.
  std::size_t sources_at_once = 10;  ///< So that all cores have work.
  float cost_of_an_edit = 0.1F;      ///< So that one edit beats two weaker ones.
  /// Wide steps, since there are so few generations.
  Breeding breeding{.crossover_index = 5,
                    .mutation = 0.25,
                    .mutation_index = 3,
                    .whole_genes = kEditSlots,
                    .uses_twins = false};
};

constexpr EditSettings kEditing;

/// The search on one real image.
class SourceSearch {
 public:
  SourceSearch(const MethodSetup& setup, const SearchSpace& space, const Evaluator& evaluator,
               std::size_t source, Random random)
      : setup_(setup), space_(space), evaluator_(evaluator), source_(source), random_(random) {}

  EvaluatedBatch run(std::size_t queries, std::size_t population) {
    test(Matrix::Zero(1, Index{2} * kEditSlots));
    const bool all_are_right = std::ranges::all_of(
        batch_.replies.answers, [](const auto& answers) { return answers[0].is_right; });
    for (std::size_t done = 1;
         all_are_right && !setup_.ranges.empty() && done < queries && !evaluator_.must_stop();
         done = genes_.rows())
      test(children(std::min(population, queries - done), population));
    if (const auto row = mildest_failure(); row && (*row > 0 || setup_.offers_unedited))
      evaluator_.ask_referee(batch_, std::array{*row});
    return std::move(batch_);
  }

 private:
  [[nodiscard]] std::vector<int> labels(std::size_t count) const {
    std::vector same(count, setup_.real.labels()[source_]);
    return same;
  }

  [[nodiscard]] float strength_of(const data::Edits& edits) const {
    float strength = 0;
    for (const data::EditRange& range : setup_.ranges)
      strength += range.share_in(edits) > 0 ? kEditing.cost_of_an_edit + range.share_in(edits) : 0;
    return strength;
  }

  /// 0 for a failure. From 1 up where the models are right, by how sure the least sure one is.
  [[nodiscard]] float fault_of(const ModelAnswers& answers, Index row) const {
    std::size_t right = 0;
    bool is_sought = !setup_.wrong_model;
    float least_margin = INFINITY;
    for (Index model = 0; model < std::ssize(answers); ++model) {
      const bool is_right = answers[model][row].is_right;
      right += is_right ? 1 : 0;
      if (setup_.wrong_model.value_or(model) != model) continue;
      is_sought = is_sought || !is_right;
      least_margin = std::min(least_margin, answers[model][row].margin);
    }
    if (is_sought && (right > 0 || answers.size() == 1) && is_failing(answers, row)) return 0;
    // Where all are wrong, a milder edit may well part them.
    return right == answers.size() ? 2 - 1 / (1 + least_margin) : 1;
  }

  void test(const Matrix& genes) {
    const EvaluatedBatch more = evaluator_.ask_models(
        space_.render({genes, labels(genes.rows()), data::Rows(genes.rows(), source_)}));
    for (Index row = 0; row < genes.rows(); ++row)
      append_rows(objectives_, Eigen::RowVector2f(fault_of(more.replies.answers, row),
                                                  strength_of(more.candidates.origins[row].edits)));
    append_rows(genes_, genes);
    batch_.findings_seen = more.findings_seen;
    batch_.candidates = joined(std::array{std::move(batch_.candidates), more.candidates});
    batch_.outcomes.resize(genes_.rows(), Outcome::not_failing);
    batch_.replies.append(more.replies);
  }

  [[nodiscard]] std::optional<std::size_t> mildest_failure() const {
    std::optional<Index> best;
    for (Index row = 0; row < objectives_.rows(); ++row) {
      if (objectives_(row, 0) == 0 && (!best || objectives_(row, 1) < objectives_(*best, 1)))
        best = row;
    }
    return best;
  }

  Matrix children(std::size_t count, std::size_t population) {
    if (genes_.rows() == 1) return space_.sample(labels(count), random_).genes;
    const Index edited = genes_.rows() - 1;
    const Matrix parents = genes_.bottomRows(edited)(
        best_rows(objectives_.bottomRows(edited), population), Eigen::all);
    Matrix bred = breed(parents, space_.bounds(), kEditing.breeding, count, random_);
    // Half of the children are the mildest failure with less of it: one edit alone, or all weaker.
    const std::optional<std::size_t> mildest = mildest_failure();
    for (Index row = 0; mildest && 2 * row < bred.rows(); ++row) {
      bred.row(row) = genes_.row(static_cast<Index>(*mildest));
      auto shares = bred.row(row).head(kEditSlots);
      const float own = shares[row % kEditSlots];
      const bool stands_alone =
          own >= kLeastEditShare && (shares.array() >= kLeastEditShare).count() > 1;
      shares *= stands_alone ? 0 : random_.uniform(0.3F, 0.85F);
      if (stands_alone) shares[row % kEditSlots] = own;
    }
    // The source itself is known already.
    for (auto child : bred.rowwise()) {
      Index strongest = 0;
      const float share = child.head(kEditSlots).maxCoeff(&strongest);
      child[strongest] = std::max(share, kLeastEditShare);
    }
    return bred;
  }

  const MethodSetup& setup_;
  const SearchSpace& space_;
  const Evaluator& evaluator_;
  std::size_t source_;
  Random random_;
  Matrix genes_;       ///< Of every image so far; the first is the source.
  Matrix objectives_;  ///< The fault, and the strength.
  EvaluatedBatch batch_;
};

class EditSearch final : public Method {
 public:
  explicit EditSearch(MethodSetup setup)
      : setup_(std::move(setup)),
        space_(named_space(setup_)),
        sources_(setup_.rows.size(), setup_.random.fork("sources")) {}

  void step(Evaluator& evaluator) override {
    const std::size_t population = setup_.population.value_or(kEditing.population);
    const std::vector<std::size_t> budgets = evaluator.batch_budgets(
        batches_per_round(kEditing.sources_at_once), 1 + kEditing.generations * population);
    const std::vector<std::size_t> rows = sources_.next(budgets.size());
    std::vector<EvaluatedBatch> batches(rows.size());
    parallel_for(rows.size(), [&](std::size_t i) {
      if (!evaluator.must_stop())
        batches[i] = SourceSearch(setup_, *space_, evaluator, setup_.rows[rows[i]],
                                  setup_.random.fork("source", searched_ + i))
                         .run(budgets[i], population);
    });
    for (EvaluatedBatch& batch : batches) evaluator.commit(batch);
    searched_ += rows.size();
  }

  [[nodiscard]] bool reached_goal() const override {
    return setup_.ranges.empty() && searched_ >= setup_.rows.size();
  }

 private:
  MethodSetup setup_;
  std::unique_ptr<SearchSpace> space_;
  Shuffler sources_;
  std::size_t searched_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_edits(const MethodSetup& setup) {
  return std::make_unique<EditSearch>(setup);
}

}  // namespace faultline::search
