#include "search/population.hpp"

#include "oracle/scores/neighbours.hpp"
#include "search/candidates.hpp"
#include "search/evolution.hpp"
#include "search/nsga2_settings.hpp"

namespace faultline::search {

namespace {

Matrix terms_of(const Matrix& genes) {
  Matrix terms(genes.rows(), 1 + 2 * genes.cols());
  // A larger constant is shrunk less by the ridge.
  terms << Matrix::Constant(genes.rows(), 1, 10), genes, genes.cwiseAbs2();
  return terms;
}

}  // namespace

Population::Population(const SearchSpace& space, int label, std::size_t size,
                       const MethodSetup& setup, Random random)
    : space_(space),
      referee_(setup.cnn_referee),
      real_(setup.real),
      label_(label),
      size_(size),
      wrong_model_(setup.wrong_model),
      random_(random) {}

Matrix Population::promising_children(std::size_t count) {
  const std::vector<std::size_t> rows = best_rows(parents_.objectives, size_);
  parents_ = {parents_.genes(rows, Eigen::all), parents_.objectives(rows, Eigen::all)};
  const Matrix genes = breed(parents_.genes, space_.bounds(), kNsga2.breeding,
                             kNsga2.children_per_image * count, random_);
  return genes(oracle::least_rows(screen_.predict(terms_of(genes)).col(0), count), Eigen::all);
}

Vector Population::weighted_penalties(const Prefilter::Prediction& prediction) const {
  // Where failures are plentiful, a population can afford to want clearer images.
  const float weight = 0.2F + 25 * failing_share_ * failing_share_;
  return weight * (prediction.penalties.array() - kNsga2.free_penalty).max(0) +
         kNsga2.cost_of_refusal * prediction.refused.array();
}

Population::Chosen Population::best_children(const Candidates& children, const Vector& faults,
                                             std::size_t count, const oracle::DuplicateIndex& found,
                                             Prefilter::Prediction& prediction) const {
  // Distances in pixels only add to a cost, so the children that have lost already need none.
  const Vector first_penalties = weighted_penalties(prediction);
  if (referee_ == nullptr) return {oracle::least_rows(faults, count), Vector::Zero(faults.size())};
  Vector added;
  Vector duplicate_costs = Vector::Zero(faults.size());
  std::size_t measured_ahead = 0;
  std::vector<std::size_t> rows = oracle::least_rows(
      first_penalties + faults, count, [&](std::span<const std::size_t> waiting) {
        if (measured_ahead == 0) {
          measured_ahead = std::min(kNsga2.measured_at_once, waiting.size());
          prefilter_->add_pixel_distances(children.images, waiting.first(measured_ahead),
                                          prediction);
          added = weighted_penalties(prediction) - first_penalties;
        }
        --measured_ahead;
        const auto row = static_cast<Index>(waiting[0]);
        const float distance =
            found.distance_to(prediction.embeddings.row(row), kNsga2.likely_duplicate);
        duplicate_costs[row] =
            kNsga2.cost_of_duplicate * std::max(0.0F, kNsga2.likely_duplicate - distance);
        return added[row] + duplicate_costs[row];
      });
  return {std::move(rows), std::move(duplicate_costs)};
}

Candidates Population::ask(std::size_t most, std::span<const oracle::DuplicateIndex> found) {
  const Prefilter& prefilter =
      prefilter_ ? *prefilter_
                 : prefilter_.emplace(referee_, real_, label_, random_.fork("prefilter"));
  if (feedback_) learn(*feedback_);
  feedback_.reset();
  if (generation_++ % kNsga2.generations == 0) {
    parents_ = {};
    lineage_ = static_cast<int>(random_.bits() >> 33U);
  }

  // Children inherit genes only: each edit is made to a new real image, so findings spread over the
  // data.
  const std::size_t count = std::min(most, size_);
  Genomes genomes = space_.sample(std::vector(kNsga2.images_per_query * count, label_), random_);
  if (parents_.genes.rows() > 0) genomes.genes = promising_children(genomes.labels.size());

  const Candidates children = space_.render(genomes);
  Prefilter::Prediction prediction = prefilter.predict(children);
  const Matrix gene_terms = terms_of(genomes.genes);
  Matrix terms(gene_terms.rows(), gene_terms.cols() + prediction.features.cols());
  terms << gene_terms, prediction.features.cwiseMax(0);
  const Vector faults = faults_of(surrogate_.predict(terms), wrong_model_);
  screen_.learn(gene_terms,
                (faults + weighted_penalties(prediction)).cwiseMin(kNsga2.hopeless_cost));
  const auto [rows, duplicate_costs] =
      best_children(children, faults, count, found[label_], prediction);

  Matrix objectives(terms.rows(), 2);
  objectives << weighted_penalties(prediction) + duplicate_costs,
      prediction.penalties + kNsga2.cost_of_refusal * prediction.refused;
  children_ = {genomes.genes(rows, Eigen::all), objectives(rows, Eigen::all)};
  terms_ = terms(rows, Eigen::all);
  Candidates chosen = selected(children, rows);
  for (data::Origin& origin : chosen.origins)
    origin.lineage = origin.source_row < 0 ? lineage_ : -1;
  return chosen;
}

void Population::learn(const Replies& feedback) {
  const Matrix margins = surrogate_.learn(terms_, feedback.answers);
  for (const auto row : margins.rowwise()) {
    const bool is_failing = row.minCoeff() < 0 && (row.size() == 1 || row.maxCoeff() > 0);
    failing_share_ += ((is_failing ? 1.0F : 0.0F) - failing_share_) / kNsga2.recent_queries;
  }
  children_.objectives.col(0) += faults_of(margins, wrong_model_);
  append_rows(parents_.genes, children_.genes);
  append_rows(parents_.objectives, children_.objectives);
}

}  // namespace faultline::search
