#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "data/parallel.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"
#include "search/evolution.hpp"
#include "search/methods.hpp"

// Our own latent search: small NSGA-II populations, each on one class, over a latent vector and a
// pose. docs/search.md gives the objectives and the reasons for them.
namespace faultline::search {
namespace {

float knob(const char* name, float fallback) {
  const char* text = std::getenv(name);
  return text ? std::stof(text) : fallback;
}

const int kPopulation = knob("POP", 32);
const int kGenerations = knob("GENS", 40);
const float kGeneBound = knob("BOUND", 3);
const float kNorm = knob("NORM", 1);
const float kFail = knob("FAIL", 1);
const float kGuide = knob("GUIDE", 4.5);
const float kGuideW = knob("GUIDEW", 2);
const float kScreen = knob("SCREEN", 0.0);
const float kGScreen = knob("GSCREEN", -100);
const float kNovelCap = knob("NCAP", 1.3);
const float kRealW = knob("REALW", 0);
const float kBad = knob("BAD", 0);
const float kMix = knob("MIX", 0);
constexpr Index kPoseGenes = 4;
constexpr std::size_t kFewestLanes = 16;

/// Parents or children, a row each.
struct Individuals {
  Matrix genes;
  Matrix sketches;
  Matrix scores;  ///< The fault objective, and the distance to the nearest finding.
};

/// One population.
class Lane {
 public:
  Lane(const MethodSetup& setup, const Breeding& breeding, int label, data::Random random)
      : generator_(*setup.generator),
        poses_(setup.poses),
        breeding_(breeding),
        label_(label),
        size_(valid_population(setup.population.value_or(kPopulation))),
        random_(random) {}

  /// Breeds and tests one generation, with at most `allowance` queries.
  Trial advance(const Campaign& campaign, std::size_t allowance) {
    Trial trial;
    if (generation_++ % kGenerations == 0) {
      Matrix genes = gan::draw_latents(size_, generator_.latent_size() + kPoseGenes, random_)
                         .cwiseMax(-kGeneBound)
                         .cwiseMin(kGeneBound);
      for (auto row : genes.rightCols(kPoseGenes).rowwise()) {
        for (float& gene : row) gene = random_.uniform(-1, 1);
      }
      population_ = test(genes, campaign, allowance, trial);
      findings_seen_ = campaign.found(label_).size();
      return trial;
    }
    rescore(campaign);
    Individuals children;
    const auto survivors = evolve(population_.genes, fitness(population_, campaign), breeding_,
                                  random_.bits(), [&](const Matrix& genes) {
                                    children = test(genes, campaign, allowance, trial);
                                    return fitness(children, campaign);
                                  });
    for (const auto part : {&Individuals::genes, &Individuals::sketches, &Individuals::scores}) {
      append_rows(population_.*part, children.*part);
      population_.*part = (population_.*part)(survivors, Eigen::all).eval();
    }
    return trial;
  }

  [[nodiscard]] int size() const { return size_; }

 private:
  static Vector nearest(const Matrix& sketches, const Eigen::Ref<const Matrix>& found) {
    if (found.rows() == 0) return Vector::Constant(sketches.rows(), 1e3F);
    return oracle::squared_distances(sketches, found).rowwise().minCoeff().cwiseSqrt();
  }

  void rescore(const Campaign& campaign) {
    const auto found = campaign.found(label_).sketches();
    population_.scores.col(1) = population_.scores.col(1).cwiseMin(
        nearest(population_.sketches, found.bottomRows(found.rows() - findings_seen_)));
    findings_seen_ = found.rows();
  }

  static Matrix fitness(const Individuals& individuals, const Campaign& campaign) {
    Matrix objectives = individuals.scores;
    objectives.col(1) =
        -(objectives.col(1) / campaign.referee().likeness.radius()).cwiseMin(kNovelCap);
    objectives.col(0) += kMix * objectives.col(1);
    for (Index i = 0; i < objectives.rows(); ++i)
      if (individuals.scores(i, 0) >= kUnfit) objectives.row(i).setConstant(kUnfit);
    return objectives;
  }

  Individuals test(const Matrix& genes, const Campaign& campaign, std::size_t allowance,
                   Trial& trial) const {
    const Index count = genes.rows();
    const Index latent = generator_.latent_size();
    Matrix latents = genes.leftCols(latent);
    std::vector<data::Pose> poses;
    for (Index i = 0; i < count; ++i) {
      latents.row(i) *=
          std::min(1.0F, kNorm * std::sqrt(static_cast<float>(latent)) / latents.row(i).norm());
      poses.push_back(poses_.at(genes(i, latent), genes(i, latent + 1), genes(i, latent + 2),
                                genes(i, latent + 3)));
    }
    const Candidates all =
        generate_candidates(generator_, latents, std::vector(count, label_), poses);
    const oracle::Referee& referee = campaign.referee();
    const Matrix views = referee.likeness.views(all.images);
    Individuals tested{genes, referee.likeness.sketches(views), Matrix::Constant(count, 2, kUnfit)};
    tested.scores.col(1) = nearest(tested.sketches, campaign.found(label_).sketches());
    const Matrix guide = referee.guide.look(all.images).log_probabilities;
    Vector far = Vector::Zero(count);
    if (kRealW > 0)
      far = ((nearest(tested.sketches, referee.real[label_].sketches).array().square() +
              referee.likeness.residuals(views, tested.sketches).array())
                     .sqrt() /
                 referee.calibration.reach.pixels -
             0.95F)
                .max(0);

    std::vector<std::size_t> rows;
    Candidates chosen;
    for (Index i = 0; i < count && rows.size() < allowance; ++i) {
      if (i > 1 && (tested.scores(i, 1) < kScreen * referee.likeness.radius() ||
                    oracle::margin(guide, i, label_) < kGScreen || far[i] > knob("FARS", 9)))
        continue;
      rows.push_back(i);
      chosen.origins.push_back(all.origins[i]);
    }
    chosen.images = data::select(all.images, rows);
    trial = campaign.examine(std::move(chosen));
    for (Index i = 0; i < std::ssize(rows); ++i) {
      float lowest = INFINITY;
      float highest = -INFINITY;
      for (const Matrix& answers : trial.log_probabilities) {
        lowest = std::min(lowest, oracle::margin(answers, i, label_));
        highest = std::max(highest, oracle::margin(answers, i, label_));
      }
      tested.scores(rows[i], 0) =
          std::max(lowest, -kFail) + std::max(0.0F, kFail - highest) +
          kGuideW * std::max(0.0F, kGuide - oracle::margin(guide, rows[i], label_)) +
          kRealW * far[rows[i]];
      if (trial.outcomes[i] == Outcome::unrealistic || trial.outcomes[i] == Outcome::unlabelled)
        tested.scores(rows[i], 0) += kBad;
    }
    return tested;
  }

  const gan::Generator& generator_;
  data::PoseRange poses_;
  const Breeding& breeding_;
  int label_;
  int size_;
  data::Random random_;
  Individuals population_;
  int generation_ = 0;
  Index findings_seen_ = 0;
};

class Nsga2 final : public Method {
 public:
  explicit Nsga2(const MethodSetup& setup) {
    const Index latent = setup.generator->latent_size();
    breeding_ = {.lower = std::vector<double>(latent, -kGeneBound),
                 .upper = std::vector<double>(latent, kGeneBound),
                 .crossover = knob("CR", 0.95),
                 .crossover_index = knob("ETAC", 10),
                 .mutation = knob("MUT", 0.1),
                 .mutation_index = knob("ETAM", 5)};
    breeding_.lower.resize(latent + kPoseGenes, -1);
    breeding_.upper.resize(latent + kPoseGenes, 1);
    while (lanes_.size() < kFewestLanes) {
      for (const int label : setup.generator->classes()) {
        lanes_.emplace_back(setup, breeding_, label, setup.random.fork("lane", lanes_.size()));
      }
    }
  }

  void step(Campaign& campaign) override {
    const auto allowances =
        campaign.allowances(std::min<std::size_t>(lanes_.size(), 32), lanes_[0].size());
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
