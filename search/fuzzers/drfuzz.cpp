#include <map>
#include <set>

#include "search/fuzzers/fuzzer.hpp"

// "Regression Fuzzing for Deep Learning Systems", ICSE 2023. The first model is the old one.
namespace faultline::search {
namespace {

constexpr Index kDrFuzzMutants = 10;
constexpr int kMostPicks = 10;
constexpr float kMostGapLost = 0.15F;
constexpr double kRankOdds = 14.0 / 15;

class DrFuzz final : public Fuzzer {
 public:
  explicit DrFuzz(const MethodSetup& setup)
      : Fuzzer(setup, 12, kDrFuzzMutants),
        referee_(*setup.referee),
        cnn_referee_(setup.cnn_referee) {
    if (setup.variant != "likeness" && !setup.discriminator.empty())
      discriminator_.emplace(std::string(setup.discriminator), "the discriminator");
  }

  [[nodiscard]] Counts paper_counts() const override {
    std::int64_t unique = 0;
    std::int64_t seeds = 0;
    for (const auto& [seed, tree] : trees_) {
      unique += std::ssize(tree.faults);
      seeds += tree.faults.empty() ? 0 : 1;
    }
    return {{"failures", faults_}, {"unique_faults", unique}, {"seeds_with_faults", seeds}};
  }

 private:
  /// How the new model does on an input, against the old.
  struct Standing {
    explicit Standing(const Tested& tested)
        : new_probability(tested.probabilities(1, tested.label)),
          gap(tested.probabilities(0, tested.label) - new_probability) {
      excess(tested).maxCoeff(&likeliest_fault);
    }
    float new_probability;
    float gap;
    int likeliest_fault = 0;
    bool spent = false;
  };
  /// All that descends from one seed.
  struct Tree {
    RowVector records;
    std::set<int> faults;
  };
  struct RuleRecord {
    double uses = 0;
    double passes = 0;
    double gains = 0;
  };

  /// By how much the new model favours each wrong class more than the old one does.
  static RowVector excess(const Tested& tested) {
    RowVector values = tested.probabilities.row(1) - tested.probabilities.row(0);
    values[tested.label] = -2;
    return values;
  }

  bool record_fault(const Tested& tested) {
    if (!tested.failing || !tested.answers[0].is_right) return false;
    const int answer = tested.answers[1].label;
    ++faults_;
    trees_[tested.input.seed].faults.insert(answer);
    for (std::size_t up = tested.input.parent; up != kNoParent; up = corpus_[up].parent)
      standings_[up].spent |= standings_[up].likeliest_fault == answer;
    return true;
  }

  void keep(Tested& tested) {
    standings_.emplace_back(tested);
    queue(std::move(tested.input));
  }

  void admit(Tested& seed) override {
    trees_[seed.input.seed].records = excess(seed);
    if (!record_fault(seed) && seed.all_right()) keep(seed);
  }

  [[nodiscard]] double weight(std::size_t id) const {
    const Input& input = corpus_[id];
    const Tree& tree = trees_.at(input.seed);
    if (input.picks > kMostPicks || standings_[id].spent ||
        std::ssize(tree.faults) + 1 == tree.records.size())
      return 0;
    return std::pow(20, -(input.depth + input.picks / 2.0) / 20);
  }

  /// A Metropolis-Hastings walk over the rules' ranks.
  Index next_rule(Random& random) {
    std::vector<std::size_t> ranked = random.choose(kRuleCount, kRuleCount);
    const std::vector<std::size_t> shuffled = ranked;
    std::ranges::sort(ranked, {}, [&](std::size_t rule) {
      const auto [uses, passes, gains] = rules_.at(rule);
      return std::pair(-(uses > 0 ? gains / uses * passes / uses : 1),
                       std::ranges::find(shuffled, rule));
    });
    const auto rank = static_cast<double>(std::ranges::find(ranked, last_rule_) - ranked.begin());
    for (;;) {
      const std::size_t proposed = random.below(kRuleCount);
      if (random.uniform() < std::pow(kRankOdds, static_cast<double>(proposed) - rank))
        return static_cast<Index>(last_rule_ = ranked[proposed]);
    }
  }

  std::vector<Pick> schedule(std::size_t count, Random& random) override {
    std::vector<Pick> picks;
    while (picks.size() < count) {
      const auto input = draw(random, [&](std::size_t id) { return weight(id); });
      if (!input) {
        revive_seeds();
        break;
      }
      picks.push_back({*input, {next_rule(random)}});
    }
    return picks;
  }

  /// The fidelity gate, for the mutants of each pick in turn.
  [[nodiscard]] Eigen::ArrayX<bool> are_faithful(const data::Images& mutants,
                                                 std::span<const Pick> picks) const {
    Eigen::ArrayXX<bool> faithful(kDrFuzzMutants, picks.size());
    if (discriminator_) {
      std::vector<std::size_t> seeds;
      for (const Pick& pick : picks) seeds.push_back(corpus_[pick.input].seed);
      const Matrix before = discriminator_->run(data::to_planar(real_.read(seeds)))[0];
      const Matrix after = discriminator_->run(data::to_planar(mutants))[0];
      for (Index i = 0; i < faithful.cols(); ++i) {
        const Index own = 1 + label_of(picks[i]);
        const auto brood = after.middleRows(i * kDrFuzzMutants, kDrFuzzMutants);
        faithful.col(i) = (brood.col(0) + brood.col(own)).array() >= before(i, 0) + before(i, own);
      }
      return faithful.reshaped();
    }
    if (cnn_referee_ == nullptr) {
      for (Index row = 0;
           const auto& verdict : referee_.assess(mutants, oracle::Referee::Depth::whole))
        faithful(row++) = verdict.realistic;
      return faithful.reshaped();
    }
    const Matrix crops = cnn_referee_->pixel_distance.crops(mutants);
    const Matrix embeddings = cnn_referee_->pixel_distance.embeddings(crops);
    const Vector residuals = cnn_referee_->pixel_distance.residuals(crops, embeddings);
    const float threshold = cnn_referee_->calibration.max_distance.pixels;
    for (Index i = 0; i < faithful.cols(); ++i) {
      // Mutants lie close together, so the real image that vouched for the last is tried first.
      const Matrix& peers = cnn_referee_->real.at(label_of(picks[i])).embeddings;
      Index peer = 0;
      for (Index row = i * kDrFuzzMutants; row < (i + 1) * kDrFuzzMutants; ++row) {
        const float limit = threshold * threshold - residuals[row];
        Index left = limit < 0 ? 0 : peers.rows();
        for (; left > 0 && (peers.row(peer) - embeddings.row(row)).squaredNorm() > limit; --left)
          peer = peer + 1 == peers.rows() ? 0 : peer + 1;
        faithful(row) = left > 0;
      }
    }
    return faithful.reshaped();
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& random) const override {
    data::Images mutants;
    for (const Pick& pick : picks) {
      for (Index i = 0; i < kDrFuzzMutants; ++i)
        mutants.append(
            mutated(image_of(pick.input), static_cast<Mutation>(pick.choices[0]), random));
    }
    const Eigen::ArrayX<bool> faithful = are_faithful(mutants, picks);
    std::vector<Brood> broods(picks.size());
    for (std::size_t row = 0; row < mutants.count(); ++row) {
      if (faithful[static_cast<Index>(row)])
        broods[row / kDrFuzzMutants].push_back(
            child_of(picks[row / kDrFuzzMutants].input, data::select(mutants, {&row, 1})));
    }
    return broods;
  }

  void feed_back(const Pick& pick, std::span<Tested> mutants) override {
    const Standing parent = standings_[pick.input];
    bool gained = false;
    for (Tested& mutant : mutants) {
      const Standing own(mutant);
      const bool fault = record_fault(mutant);
      if (!mutant.answers[0].is_right ||
          (!fault && own.gap < 0 && own.gap < parent.gap - kMostGapLost))
        continue;
      gained |= 2 * (parent.new_probability - own.new_probability) + own.gap > 0;
      RowVector& records = trees_[mutant.input.seed].records;
      const RowVector reached = excess(mutant);
      const bool beats = (reached.array() > records.array()).any();
      records = records.cwiseMax(reached);
      if (beats && !fault) keep(mutant);
    }
    RuleRecord& rule = rules_.at(pick.choices[0]);
    rule.uses += 1;
    rule.passes += mutants.empty() ? 0 : 1;
    rule.gains += gained ? 1 : 0;
  }

  const oracle::Referee& referee_;
  const oracle::CnnReferee* cnn_referee_;
  std::optional<oracle::Session> discriminator_;
  std::vector<Standing> standings_;  ///< Beside the corpus.
  std::map<std::size_t, Tree> trees_;
  std::array<RuleRecord, kRuleCount> rules_;
  std::size_t last_rule_ = 0;
  std::int64_t faults_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_drfuzz(const MethodSetup& setup) {
  return std::make_unique<DrFuzz>(setup);
}

}  // namespace faultline::search
