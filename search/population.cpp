#include "search/population.hpp"

#include "oracle/scores/neighbours.hpp"
#include "search/candidates.hpp"
#include "search/evolution.hpp"

namespace faultline::search {

namespace {

constexpr std::size_t kChildrenPerQuery = 4;
constexpr std::size_t kMeasuredAtOnce = 24;
constexpr Breeding kBreeding{
    .crossover = 0.95, .crossover_index = 10, .mutation = 0.16, .mutation_index = 1};
/// Then a population starts afresh. `retrain` holds findings out by these lineages.
constexpr int kGenerations = 40;

/// Distances are in duplicate radii, and costs in the models' log-odds.
constexpr float kEnoughNovelty = 1.3F;
constexpr float kLikelyDuplicate = 0.95F;
constexpr float kCostOfDuplicate = 30;
constexpr float kCostOfRefusal = 12;
constexpr float kFreePenalty = 2;
constexpr float kRecentQueries = 200;

Matrix terms_of(const Matrix& genes, const Matrix& features) {
  Matrix terms(genes.rows(), 1 + 2 * genes.cols() + features.cols());
  // A larger constant is shrunk less by the ridge.
  terms << Matrix::Constant(genes.rows(), 1, 10), genes, genes.cwiseAbs2(), features.cwiseMax(0);
  return terms;
}

}  // namespace

Population::Population(const SearchSpace& space, int label, std::size_t size,
                       const MethodSetup& setup, Random random)
    : space_(space),
      referee_(*setup.referee),
      real_(setup.real),
      label_(label),
      size_(size),
      wrong_model_(setup.wrong_model),
      random_(random) {}

void Population::keep_best_parents(const oracle::DuplicateIndex& found) {
  // Novelty is measured afresh, since findings pile up around the parents. A parent that failed is
  // a finding itself by now, so its distance is to the second nearest.
  Matrix objectives(parents_.costs.rows(), 2);
  objectives << parents_.costs, -found.novelty(parents_.embeddings, 2, kEnoughNovelty);
  const std::vector<std::size_t> rows = best_rows(objectives, size_);
  parents_ = {parents_.genes(rows, Eigen::all), parents_.embeddings(rows, Eigen::all),
              parents_.costs(rows, Eigen::all)};
}

Vector Population::weighted_penalties(const Prefilter::Prediction& prediction) const {
  // Where failures are plentiful, a population can afford to want clearer images.
  const float weight = 0.2F + 25 * failing_share_ * failing_share_;
  return weight * (prediction.penalties.array() - kFreePenalty).max(0) +
         kCostOfRefusal * prediction.refused.array();
}

std::vector<std::size_t> Population::best_children(const Candidates& children, const Vector& faults,
                                                   std::size_t count,
                                                   const oracle::DuplicateIndex& found,
                                                   Prefilter::Prediction& prediction) const {
  // Distances in pixels only add to a cost, so the children that have lost already need none.
  const Vector first_penalties = weighted_penalties(prediction);
  Vector added;
  std::size_t measured_ahead = 0;
  return oracle::least_rows(
      first_penalties + faults, count, [&](std::span<const std::size_t> waiting) {
        if (measured_ahead == 0) {
          measured_ahead = std::min(kMeasuredAtOnce, waiting.size());
          prefilter_->add_pixel_distances(children.images, waiting.first(measured_ahead),
                                          prediction);
          added = weighted_penalties(prediction) - first_penalties;
        }
        --measured_ahead;
        const auto row = static_cast<Index>(waiting[0]);
        const float novelty = found.novelty(prediction.embeddings.row(row), 1, kLikelyDuplicate)[0];
        return added[row] + kCostOfDuplicate * std::max(0.0F, kLikelyDuplicate - novelty);
      });
}

Candidates Population::ask(std::size_t most, std::span<const oracle::DuplicateIndex> found) {
  const Prefilter& prefilter =
      prefilter_ ? *prefilter_
                 : prefilter_.emplace(referee_, real_, label_, random_.fork("prefilter"));
  if (feedback_) learn(*feedback_);
  feedback_.reset();
  if (generation_++ % kGenerations == 0) {
    parents_ = {};
    lineage_ = static_cast<int>(random_.bits() >> 33U);
  }

  // Children inherit genes only: each edit is made to a new real image, so findings spread over the
  // data.
  const std::size_t count = std::min(most, size_);
  Genomes genomes = space_.sample(std::vector(kChildrenPerQuery * count, label_), random_);
  if (parents_.genes.rows() > 0) {
    keep_best_parents(found[label_]);
    genomes.genes =
        breed(parents_.genes, space_.bounds(), kBreeding, genomes.labels.size(), random_);
  }

  const Candidates children = space_.render(genomes);
  Prefilter::Prediction prediction = prefilter.predict(children);
  const Matrix terms = terms_of(genomes.genes, prediction.features);
  const std::vector<std::size_t> rows =
      best_children(children, faults_of(surrogate_.predict(terms), wrong_model_), count,
                    found[label_], prediction);
  const Vector penalties = weighted_penalties(prediction);

  children_ = {genomes.genes(rows, Eigen::all), prediction.embeddings(rows, Eigen::all),
               penalties(rows)};
  terms_ = terms(rows, Eigen::all);
  Candidates chosen = selected(children, rows);
  for (data::Origin& origin : chosen.origins)
    origin.lineage = origin.seed_index < 0 ? lineage_ : -1;
  return chosen;
}

void Population::learn(const Feedback& feedback) {
  const Matrix margins = surrogate_.learn(terms_, feedback.log_probabilities, label_);
  for (const auto row : margins.rowwise()) {
    const bool is_failing = row.minCoeff() < 0 && (row.size() == 1 || row.maxCoeff() > 0);
    failing_share_ += ((is_failing ? 1.0F : 0.0F) - failing_share_) / kRecentQueries;
  }
  children_.costs += faults_of(margins, wrong_model_);
  for (const auto part : {&Individuals::genes, &Individuals::embeddings, &Individuals::costs})
    append_rows(parents_.*part, children_.*part);
}

}  // namespace faultline::search
