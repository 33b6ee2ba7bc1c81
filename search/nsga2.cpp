#include <algorithm>
#include <cmath>
#include <utility>

#include "data/parallel.hpp"
#include "oracle/scores/neighbours.hpp"
#include "search/evolution.hpp"
#include "search/margins.hpp"
#include "search/methods.hpp"
#include "search/screen.hpp"
#include "search/surrogate.hpp"

// Our own latent search: small NSGA-II populations, each on one class, over a latent vector and a
// pose. docs/search.md gives the objectives and the reasons for them.
namespace faultline::search {
namespace {

constexpr int kPopulation = 64;
constexpr int kGenerations = 80;  ///< Then a population starts afresh.
constexpr std::size_t kFewestLanes = 8;
constexpr std::size_t kMostLanesPerRound = 32;
constexpr std::size_t kScreenImages = 600;

constexpr Index kPoseGenes = 4;  ///< Turn, size, and two shifts.
constexpr float kGeneBound = 3;
constexpr float kLatentNorm = 1.12F;  ///< At most, as a multiple of the prior's usual norm.
constexpr Index kBlendsPerChild = 7;
constexpr Index kMostMarks = 20;

constexpr float kUnqueried = 100;    ///< The fault of an image that the screen turned away.
constexpr float kEnoughRoom = 1.3F;  ///< This and the next are in copy radii.
constexpr float kLikelyCopy = 0.9F;
constexpr float kMostDoubt = 2;
constexpr float kDoubtOfCopy = 15;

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

/// One population.
class Lane {
 public:
  Lane(const MethodSetup& setup, const Breeding& breeding, int label, data::Images real,
       data::Random random)
      : generator_(*setup.generator),
        poses_(setup.poses),
        wrong_model_(setup.wrong_model),
        breeding_(breeding),
        label_(label),
        size_(valid_population(setup.population.value_or(kPopulation))),
        real_(std::move(real)),
        random_(random) {}

  /// Breeds and tests one generation, with at most `allowance` queries.
  Trial advance(const Campaign& campaign, std::size_t allowance) {
    if (!screen_)
      screen_ = std::make_unique<Screen>(campaign.referee(), std::exchange(real_, {}), label_);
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

  [[nodiscard]] int size() const { return size_; }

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
    return (oracle::kth_distances(sketches, campaign.found(label_).sketches(), k) /
            campaign.referee().likeness.radius())
        .cwiseMin(kEnoughRoom);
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
    Vector costs = unforgiven(doubts_.predict(terms));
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
      if (children_room_[row] >= kLikelyCopy && doubts[row] <= kMostDoubt + leniency_)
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
    auto [sketches, features, doubts] = screen_->forecast(drawn.images);
    doubts += doubts_of_shifts(poses);
    children_room_ = room_of(sketches, campaign, 1);
    doubts_.learn(terms, with_crowding(doubts).cwiseMin(2 * (kMostDoubt + kLeniency)));

    const std::vector<std::size_t> rows = worth_a_query(doubts, allowance);
    Candidates chosen{data::select(drawn.images, rows), {}};
    for (const std::size_t row : rows)
      chosen.origins.emplace_back(drawn.origins[row]).lineage = lineage_;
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
  const Breeding& breeding_;
  int label_;
  int size_;
  data::Images real_;  ///< Until the screen has learnt from them.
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

class Nsga2 final : public Method {
 public:
  explicit Nsga2(const MethodSetup& setup) {
    const Index latent = setup.generator->latent_size();
    breeding_ = {.lower = std::vector<double>(latent, -kGeneBound),
                 .upper = std::vector<double>(latent, kGeneBound),
                 .crossover = 0.95,
                 .crossover_index = 10,
                 .mutation = 0.16,
                 .mutation_index = 1};
    breeding_.lower.resize(latent + kPoseGenes, -1);
    breeding_.upper.resize(latent + kPoseGenes, 1);
    const std::vector<int>& classes = setup.generator->classes();
    const auto members = setup.real.rows_by_class(
        std::max(std::ranges::max(classes), std::ranges::max(setup.real.labels)) + 1);
    while (lanes_.size() < kFewestLanes) {
      for (const int label : classes) {
        data::Random random = setup.random.fork("lane", lanes_.size());
        std::vector<std::size_t> rows = random.choose(kScreenImages, members[label].size());
        for (std::size_t& row : rows) row = members[label][row];
        lanes_.emplace_back(setup, breeding_, label, data::select(setup.real.images, rows), random);
      }
    }
  }

  void step(Campaign& campaign) override {
    const auto allowances =
        campaign.allowances(std::min(lanes_.size(), kMostLanesPerRound), lanes_[0].size());
    std::vector<Trial> trials(allowances.size());
    data::parallel_for(trials.size(), [&](std::size_t i) {
      trials[i] = lanes_[(next_ + i) % lanes_.size()].advance(campaign, allowances[i]);
    });
    next_ += trials.size();
    for (Trial& trial : trials) campaign.commit(trial);
  }

 private:
  Breeding breeding_;
  std::vector<Lane> lanes_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_nsga2(const MethodSetup& setup) {
  return std::make_unique<Nsga2>(setup);
}

}  // namespace faultline::search
