#include <algorithm>
#include <cmath>

#include "oracle/scores/neighbours.hpp"
#include "search/candidates.hpp"
#include "search/evolution.hpp"
#include "search/lanes.hpp"
#include "search/margins.hpp"
#include "search/screen.hpp"
#include "search/surrogate.hpp"

// Our own latent search: small NSGA-II populations, each on one class, over a latent vector and a
// pose. docs/search.md gives the objectives and the reasons for them.
namespace faultline::search {
namespace {

constexpr int kPopulation = 64;
constexpr int kGenerations = 80;  ///< Then a population starts afresh.

constexpr Index kPoseGenes = 4;  ///< Turn, size, and two shifts.
constexpr float kGeneBound = 3;
constexpr float kLatentNorm = 1.12F;  ///< At most, as a multiple of the prior's usual norm.
constexpr Index kBlendsPerChild = 7;
constexpr Index kMostMarks = 20;

constexpr float kUnqueried = 100;    ///< The fault of an image that the screen turned away.
constexpr float kEnoughRoom = 1.3F;  ///< This and the next are in copy radii.
constexpr float kLikelyCopy = 0.9F;
constexpr float kMostDoubtForQuery = 2;
constexpr float kDoubtOfCopy = 15;
constexpr float kDoubtOfHopeless = 5;

/// A fresh population is forgiven so much doubt, until it has made so many findings.
constexpr float kLeniency = 5;
constexpr float kLenientFindings = 20;
/// A tuned generator has learnt to keep its labels, so its faults may be sought more boldly.
constexpr float kLeniencyWhenTuned = 2;
constexpr float kFaultWeightWhenTuned = 3;

/// Parents or children, a row each.
struct Individuals {
  Matrix genes;
  Matrix sketches;
  Matrix faults;
  Matrix doubts;
};

/// What the surrogates see: the genes, with the squares and products of those for the pose, and
/// a mark for the aim.
Matrix terms_of(const Matrix& genes, const gan::Aims& aims, int label) {
  const Index latent = genes.cols() - kPoseGenes;
  const Index marks = std::min(aims.answer_count(), kMostMarks);
  Matrix terms =
      Matrix::Zero(genes.rows(), 1 + genes.cols() + kPoseGenes * (kPoseGenes + 1) / 2 + marks);
  const Matrix latents = genes.leftCols(marks > 0 ? latent : 0);
  for (Index row = 0; row < genes.rows(); ++row) {
    float* term = std::copy_n(&genes(row, 0), latent, &terms(row, 0));
    // Larger terms are shrunk less by the ridge.
    *term++ = 10;
    for (Index a = latent; a < genes.cols(); ++a) {
      *term++ = 3 * genes(row, a);
      for (Index b = latent; b <= a; ++b) *term++ = 3 * genes(row, a) * genes(row, b);
    }
    if (marks > 0) term[aims.answer_mark(aims.chosen_by(latents, row, label)) % marks] = 3;
  }
  return terms;
}

Breeding breeding_for(Index latent) {
  Breeding breeding{.lower = std::vector<double>(latent, -kGeneBound),
                    .upper = std::vector<double>(latent, kGeneBound),
                    .crossover = 0.95,
                    .crossover_index = 10,
                    .mutation = 0.16,
                    .mutation_index = 1};
  breeding.lower.resize(latent + kPoseGenes, -1);
  breeding.upper.resize(latent + kPoseGenes, 1);
  return breeding;
}

class LatentLane final : public Lane {
 public:
  LatentLane(const MethodSetup& setup, int size, int label, data::Random random)
      : generator_(*setup.generator),
        poses_(setup.poses),
        wrong_model_(setup.wrong_model),
        breeding_(breeding_for(generator_.latent_size())),
        label_(label),
        size_(size),
        real_(setup.real),
        random_(random) {}

  Trial advance(const Campaign& campaign, std::size_t allowance) override {
    if (!screen_)
      screen_ = std::make_unique<Screen>(campaign.referee(), real_, label_, random_.fork("screen"));
    const bool restart = generation_++ % kGenerations == 0;
    const Index found = campaign.found(label_).size();
    if (restart) {
      found_at_start_ = found;
      lineage_ = static_cast<int>(random_.fork("lineage", generation_).bits() >> 33U);
    }
    leniency_ = (is_tuned() ? kLeniencyWhenTuned : 0) +
                kLeniency * std::max(0.0F, 1 - static_cast<float>(found - found_at_start_) /
                                                   kLenientFindings);
    Trial trial;
    if (restart) {
      population_ = test(prior_genes(), campaign, allowance, trial);
      return trial;
    }
    // A parent that failed is a finding itself by now, so its room is to the second nearest.
    const Matrix parents = fitness(population_, room_of(population_.sketches, campaign, 2));
    Individuals children;
    const auto survivors =
        evolve(population_.genes, parents, breeding_, random_.bits(), [&](const Matrix& genes) {
          children = test(genes.rows() > 0 ? genes : prior_genes(), campaign, allowance, trial);
          return fitness(children, children_room_);
        });
    for (const auto part : {&Individuals::genes, &Individuals::sketches, &Individuals::faults,
                            &Individuals::doubts}) {
      append_rows(population_.*part, children.*part);
      population_.*part = (population_.*part)(survivors, Eigen::all).eval();
    }
    return trial;
  }

 private:
  [[nodiscard]] bool is_tuned() const { return generator_.aims().models > 0; }

  Matrix prior_genes() {
    Matrix genes = gan::draw_latents(size_, generator_.latent_size() + kPoseGenes, random_)
                       .cwiseMax(-kGeneBound)
                       .cwiseMin(kGeneBound);
    for (float& gene : genes.rightCols(kPoseGenes).reshaped()) gene = random_.uniform(-1, 1);
    return genes;
  }

  /// The distance to the k-th nearest finding of the class, in copy radii.
  [[nodiscard]] Vector room_of(const Matrix& sketches, const Campaign& campaign, int k) const {
    return campaign.found(label_).room(sketches, k, kEnoughRoom);
  }

  [[nodiscard]] Vector unforgiven(const Vector& doubts) const {
    return (doubts.array() - leniency_).max(0);
  }

  [[nodiscard]] Matrix fitness(const Individuals& individuals, const Vector& room) const {
    Matrix objectives(individuals.genes.rows(), 2);
    objectives.col(0) = individuals.faults + unforgiven(individuals.doubts);
    objectives.col(1) = (individuals.faults.array() < kUnqueried).select(-room, objectives.col(0));
    return objectives;
  }

  /// As many genomes as were bred: those that the surrogates like best, among them and their
  /// blends.
  Matrix most_promising(const Matrix& bred) {
    const Index noise = generator_.latent_size() - generator_.aims().gene_count();
    Matrix pool = bred.replicate(1 + kBlendsPerChild, 1);
    for (Index row = 0; row < pool.rows(); ++row) {
      const auto mate = static_cast<Index>(random_.below(bred.rows()));
      std::uint64_t coins = 0;
      for (Index gene = 0; row >= bred.rows() && gene < pool.cols(); ++gene, coins >>= 1U) {
        if (gene % 64 == 0) coins = random_.bits();
        const std::array choices{pool(row, gene), bred(mate, gene)};
        pool(row, gene) = choices[coins & 1U];
      }
      auto vector = pool.row(row).head(noise);
      vector *= std::min(1.0F, kLatentNorm * std::sqrt(static_cast<float>(noise)) / vector.norm());
    }
    const Matrix terms = terms_of(pool, generator_.aims(), label_);
    Vector costs = unforgiven(doubts_.predict(terms).rowwise().sum());
    costs +=
        (is_tuned() ? kFaultWeightWhenTuned : 1) * faults_of(margins_.predict(terms), wrong_model_);
    return pool(oracle::least_rows(costs, bred.rows()), Eigen::all);
  }

  /// A likely copy is as little worth a query as a doubtful image.
  [[nodiscard]] Vector with_crowding(const Vector& doubts) const {
    return doubts.array() + kDoubtOfCopy * (1 - children_room_.array()).max(0);
  }

  /// The children that are neither doubtful nor likely copies. A few are queried in any case, so
  /// that the budget is spent even when the screen likes none.
  [[nodiscard]] std::vector<std::size_t> worth_a_query(const Vector& doubts,
                                                       std::size_t allowance) const {
    std::vector<std::size_t> rows;
    for (Index row = 0; row < doubts.size(); ++row) {
      if (children_room_[row] >= kLikelyCopy && doubts[row] <= kMostDoubtForQuery + leniency_)
        rows.push_back(row);
    }
    for (const std::size_t row :
         oracle::least_rows(with_crowding(doubts), doubts.size() / 32 + 1)) {
      if (std::ssize(rows) <= doubts.size() / 32 && std::ranges::count(rows, row) == 0)
        rows.push_back(row);
    }
    rows.resize(std::min(rows.size(), allowance));
    return rows;
  }

  Individuals test(const Matrix& bred, const Campaign& campaign, std::size_t allowance,
                   Trial& trial) {
    const Matrix genes = most_promising(bred);
    const Matrix terms = terms_of(genes, generator_.aims(), label_);
    std::vector<data::Pose> poses;
    for (const auto pose : genes.rightCols(kPoseGenes).rowwise())
      poses.push_back(poses_.at(pose[0], pose[1], pose[2], pose[3]));
    const Candidates drawn =
        generate_candidates(generator_, genes.leftCols(generator_.latent_size()),
                            std::vector(genes.rows(), label_), poses);
    auto [sketches, features, doubts, hopeless] = screen_->forecast(drawn);
    doubts += kDoubtOfHopeless * hopeless;
    children_room_ = room_of(sketches, campaign, 1);
    doubts_.learn(terms, with_crowding(doubts).cwiseMin(2 * (kMostDoubtForQuery + kLeniency)));

    const std::vector<std::size_t> rows = worth_a_query(doubts, allowance);
    Candidates chosen = selected(drawn, rows);
    for (data::Origin& origin : chosen.origins) origin.lineage = lineage_;
    trial = campaign.examine(std::move(chosen));
    const Vector faults = faults_of(
        margins_.learn(terms(rows, Eigen::all), trial.log_probabilities, label_), wrong_model_);
    Individuals tested{genes, std::move(sketches), Matrix::Constant(genes.rows(), 1, kUnqueried),
                       doubts};
    tested.faults(rows, Eigen::all) = faults;
    return tested;
  }

  const gan::Generator& generator_;
  data::PoseRange poses_;
  std::optional<Index> wrong_model_;
  Breeding breeding_;
  int label_;
  int size_;
  const data::ImageSet& real_;
  data::Random random_;
  std::unique_ptr<Screen> screen_;
  MarginForecast margins_;
  Surrogate doubts_;
  Individuals population_;
  Vector children_room_;
  int generation_ = 0;
  int lineage_ = 0;
  Index found_at_start_ = 0;
  float leniency_ = 0;
};

}  // namespace

Team latent_team(const MethodSetup& setup) {
  const int size = valid_population(setup.population.value_or(kPopulation));
  return {setup.generator->classes(), static_cast<std::size_t>(size), setup.random,
          [&](int label, data::Random random) {
            return std::make_unique<LatentLane>(setup, size, label, random);
          }};
}

}  // namespace faultline::search
