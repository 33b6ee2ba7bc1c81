#include <boost/dynamic_bitset.hpp>

#include "oracle/scores/neighbours.hpp"
#include "search/fuzzers/fuzzer.hpp"

// "Effective White-Box Testing of Deep Neural Networks with Adaptive Neuron-Selection Strategy",
// ISSTA 2020. A strategy is a weight for each of 29 features of a neuron, and strategies are bred.
namespace faultline::search {
namespace {

constexpr int kAdaptSteps = 3;
constexpr std::size_t kAdaptNeurons = 10;
constexpr std::size_t kStrategies = 100;
constexpr std::size_t kParents = 50;
constexpr std::size_t kHistory = 300;
constexpr float kBound = 5;

/// Where each group of features begins.
enum Feature : std::uint8_t {
  kDepth = 0,
  kWeight = 4,
  kType = 10,
  kFailed = 17,
  kUncovered = 18,
  kCount = 19,
  kFeatures = 29
};

Index type_of(const oracle::NeuronLayer& layer) {
  // Normalisation, the first of the paper's seven types, is part of the layer before it here.
  constexpr std::array kTypes{"pool", "conv", "dense", "softmax", "sum"};
  return 1 + (std::ranges::find_if(kTypes,
                                   [&](const char* type) { return layer.name.ends_with(type); }) -
              kTypes.begin());
}

/// Marks each neuron's decile, the largest values first, in one of `columns` columns.
void mark_deciles(const Vector& values, Matrix& features, Index first, Index columns) {
  features.middleCols(first, columns).setZero();
  Index rank = 0;
  for (const std::size_t neuron : oracle::least_rows(-values, values.size()))
    features(static_cast<Index>(neuron),
             first + std::min(columns - 1, 10 * rank++ / values.size())) = 1;
}

class Adapt final : public Fuzzer {
 public:
  explicit Adapt(const MethodSetup& setup)
      : Fuzzer(setup, 12, setup.fuzzing.steps.value_or(kAdaptSteps)),
        normalised_(setup.variant == "normalised"),
        features_(Matrix::Zero(models_[0].network().neuron_count(), kFeatures)) {
    cover(oracle::NeuronScaling::adapt, 0.5F);
    const std::vector<oracle::NeuronLayer>& layers = models_[0].network().layers;
    for (Index i = 0; i < std::ssize(layers); ++i) {
      for (const Index feature : {kDepth + 4 * i / std::ssize(layers), kType + type_of(layers[i])})
        features_.col(feature).segment(layers[i].first, layers[i].size).setOnes();
    }
    mark_deciles(incoming_weights(models_[0].network()), features_, kWeight, kType - kWeight);
  }

 private:
  /// One strategy's work from one seed.
  struct Run {
    Vector strategy;
    boost::dynamic_bitset<> covered;
    std::deque<std::size_t> work;
  };

  /// By greedy set cover, topped up by the size of the coverage.
  [[nodiscard]] std::vector<Vector> best_strategies() const {
    std::vector<Run> rest(history_.begin(), history_.end());
    boost::dynamic_bitset<> covered(features_.rows());
    std::vector<Vector> best;
    while (best.size() < kParents && !rest.empty()) {
      const auto run = std::ranges::max_element(rest, {}, [&](const Run& other) {
        return std::pair((other.covered - covered).count(), other.covered.count());
      });
      covered |= run->covered;
      best.push_back(run->strategy);
      rest.erase(run);
    }
    return best;
  }

  Vector next_strategy(Random& random) {
    if (begun_++ % kStrategies == 0) parents_ = best_strategies();
    if (parents_.empty())
      return Vector::NullaryExpr(kFeatures, [&] { return random.uniform(-kBound, kBound); });
    Vector child = parents_[random.below(parents_.size())];
    const Vector& mate = parents_[random.below(parents_.size())];
    for (Index i = 0; i < kFeatures; ++i) {
      if (random.below(2) == 0) child[i] = mate[i];
      child[i] = std::clamp(child[i] + random.normal(), -kBound, kBound);
    }
    return child;
  }

  std::vector<Pick> schedule(std::size_t count, Random& random) override {
    const Vector counts =
        Eigen::Map<const Eigen::VectorXi>(covers_[0].counts().data(), features_.rows())
            .cast<float>();
    features_.col(kUncovered) = (counts.array() == 0).cast<float>();
    mark_deciles(counts, features_, kCount, kFeatures - kCount);
    runs_.resize(std::max(runs_.size(), count));
    std::vector<Pick> picks;
    for (std::size_t slot = 0; slot < count; ++slot) {
      Run& run = runs_[slot];
      if (run.work.empty()) {
        if (run.strategy.size() > 0) history_.push_back(std::move(run));
        if (history_.size() > kHistory) history_.pop_front();
        run = {next_strategy(random), boost::dynamic_bitset<>(features_.rows()), {next_in_turn()}};
      }
      const std::vector<std::size_t> neurons =
          oracle::least_rows(-(features_ * run.strategy), kAdaptNeurons);
      picks.push_back({run.work.front(), {neurons.begin(), neurons.end()}, slot});
      run.work.pop_front();
    }
    return picks;
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& /*random*/) const override {
    return climb(picks, options_.steps.value_or(kAdaptSteps), options_.epsilon.value_or(0.5F),
                 [&](const Matrix& pixels, std::span<const std::size_t> rows) {
                   const Matrix slopes = models_[0].slopes(pixels, [&](const Matrix& logits) {
                     Matrix weights = Matrix::Zero(logits.rows(), logits.cols());
                     Matrix neurons = Matrix::Zero(logits.rows(), features_.rows());
                     for (Index i = 0; i < logits.rows(); ++i) {
                       weights(i, label_of(picks[rows[i]])) = -0.5F;
                       neurons.row(i)(picks[rows[i]].choices).setConstant(0.5F);
                     }
                     return oracle::Objective{oracle::through_softmax(logits, weights), neurons};
                   });
                   return Move{options_.step.value_or(normalised_ ? 0.02F : 0.1F) *
                                   (normalised_ ? oracle::normalised(slopes) : slopes),
                               std::vector<bool>(rows.size())};
                 });
  }

  void feed_back(const Pick& pick, std::span<Tested> mutants) override {
    Run& run = runs_[pick.slot];
    for (Tested& mutant : mutants) {
      add_cells(mutant);
      bool gained = false;
      for (const Index neuron : mutant.cells[0]) gained |= !run.covered.test_set(neuron);
      if (mutant.failing) features_.col(kFailed)(mutant.cells[0]).setOnes();
      if (gained) run.work.push_back(queue(std::move(mutant.input)));
    }
  }

  bool normalised_;
  Matrix features_;
  std::vector<Run> runs_;
  std::deque<Run> history_;
  std::vector<Vector> parents_;
  std::size_t begun_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_adapt(const MethodSetup& setup) {
  return std::make_unique<Adapt>(setup);
}

}  // namespace faultline::search
