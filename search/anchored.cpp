#include <map>
#include <set>

#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"
#include "search/candidates.hpp"
#include "search/lanes.hpp"
#include "search/margins.hpp"
#include "search/screen.hpp"

// A search that is anchored to real images: each candidate is one of them, in a pose and a bend.
// docs/search.md gives the reasons for its steps.
namespace faultline::search {
namespace {

constexpr int kQueries = 32;

constexpr std::size_t kParents = 40;
constexpr std::size_t kNeighbours = 30;
constexpr int kMostFailuresPerImage = 24;
constexpr int kTurnOfNeglected = 4;  ///< One generation in so many.
constexpr std::size_t kFirstImages = 128;
constexpr std::size_t kMostAnchors = 10'000;

/// A referee that accepts fewer real images than this is the narrowest part of the funnel.
constexpr double kLeastAccepted = 0.75;

constexpr Index kPoseAndShearGenes = 6;
constexpr Index kBendGenes = std::tuple_size_v<data::Bend>;
using Genes = Eigen::Matrix<float, 1, kPoseAndShearGenes + kBendGenes>;
/// So that shears and bends are as bold as the poses.
constexpr float kShearPerDegree = 1.0F / 120;
constexpr float kBendPerZoom = 0.6F;
constexpr float kGeneSpread = 0.6F;

constexpr float kShareOfStrangers = 0.4F;
constexpr float kShareOfNeighbours = 0.8F;  ///< Among the rest.
/// How far a child's genes, and its models' surprise, follow its parent's.
constexpr float kHeredity = 0.93F;
constexpr float kSurpriseOnSameImage = 0.8F;
constexpr float kSurpriseOnNeighbour = 0.55F;

/// Candidates that are screened for each query, unless the clock decides.
constexpr double kDraws = 8;
constexpr double kFewestDraws = 1.5;
constexpr double kMostDraws = 16;

/// Costs are in the models' log-odds.
constexpr float kCostOfChild = 0.3F;
constexpr float kCostOfHopeless = 12;
constexpr float kCostOfCopy = 30;
constexpr float kRoomOfNoCopy = 0.95F;  ///< In copy radii.
constexpr float kFreeDoubt = 2;

/// For one generation of a lane.
std::size_t queries_for(const MethodSetup& setup) { return setup.population.value_or(kQueries); }

struct Individual {
  std::size_t image = 0;  ///< Among the lane's real images.
  Genes genes;
  RowVector surprise;  ///< By how much each model's margin differs from its forecast.
  float cost = 0;
};

class AnchoredLane final : public Lane {
 public:
  AnchoredLane(const MethodSetup& setup, int label, std::span<const std::size_t> members,
               data::Random random)
      : real_(setup.real),
        poses_(setup.poses),
        wrong_model_(setup.wrong_model),
        timed_(setup.timed),

        label_(label),
        random_(random),
        stock_(random_.choose(kMostAnchors, members.size())) {
    for (std::size_t& row : stock_) row = members[row];
  }

  Trial advance(const Campaign& campaign, std::size_t allowance) override {
    if (!screen_) get_ready(campaign.referee());
    if (admitted_ < stock_.size()) admit_more(campaign.referee());
    const std::optional<Index> neglected =
        ++generation_ % kTurnOfNeglected == 0 ? neglected_model() : std::nullopt;
    aim_ = wrong_model_ ? wrong_model_ : neglected;
    if (neglected) std::swap(parents_, resting_parents_);
    Trial trial = test_best(campaign, allowance);
    count_faults(trial);
    keep_best_parents();
    if (neglected) std::swap(parents_, resting_parents_);
    return trial;
  }

 private:
  void get_ready(const oracle::Referee& referee) {
    screen_ = std::make_unique<Screen>(referee, real_, label_, random_.fork("screen"));
    is_referee_weak_ = referee.calibration.accepted < kLeastAccepted;
  }

  /// Doubles the images that it has looked at, so that the first findings need not wait for all.
  void admit_more(const oracle::Referee& referee) {
    const std::size_t known = rows_.size();
    do {
      const std::size_t count =
          std::min(std::max(kFirstImages, admitted_), stock_.size() - admitted_);
      const auto more = std::span(stock_).subspan(admitted_, count);
      admitted_ += count;
      if (!is_referee_weak_) {
        rows_.insert(rows_.end(), more.begin(), more.end());
        continue;
      }
      // A referee that is unsure of a real image will be no surer of it in a pose.
      for (const std::size_t i : referee.confirmed_rows(real_.select(more)))
        rows_.push_back(more[i]);
    } while (rows_.size() < kNeighbours && admitted_ < stock_.size());
    if (rows_.size() < kNeighbours) rows_ = stock_;
    if (rows_.size() == known) return;

    const oracle::Likeness& likeness = referee.likeness;
    const Matrix added = likeness.sketches(
        likeness.views(data::select(real_.images, std::span(rows_).subspan(known))));
    sketches_.conservativeResize(added.cols(), std::ssize(rows_));
    sketches_.rightCols(added.rows()) = added.transpose();
    failures_.resize(rows_.size());
    neighbours_.clear();
  }

  void count_faults(const Trial& trial) {
    faults_.resize(std::max(faults_.size(), trial.log_probabilities.size()));
    for (Index row = 0; row < std::ssize(trial.outcomes); ++row) {
      if (trial.outcomes[row] == Outcome::not_failing) continue;
      for (std::size_t model = 0; model < faults_.size(); ++model)
        faults_[model] += oracle::answer_of(trial.log_probabilities[model], row) == label_ ? 0 : 1;
    }
  }

  /// Left alone, a search finds only the faults of the model that is the easiest to mislead.
  [[nodiscard]] std::optional<Index> neglected_model() const {
    const auto [least, most] = std::ranges::minmax_element(faults_);
    if (faults_.empty() || kTurnOfNeglected * *least >= *most) return {};
    return least - faults_.begin();
  }

  /// Screens several candidates for each query. The referee's verdicts choose no parent.
  Trial test_best(const Campaign& campaign, std::size_t allowance) {
    const data::Stopwatch clock;
    std::vector<Individual> drawn = draw(std::lround(draws_ * static_cast<double>(allowance)));
    const Candidates candidates = candidates_of(drawn);
    const Screen::Forecast forecast = screen_->forecast(candidates);
    const Matrix terms = terms_of(drawn, forecast);
    const Matrix expected = margins_.predict(terms);
    const Vector doubts = cost_of_doubts(forecast);
    const std::vector<std::size_t> rows = oracle::least_rows(
        doubts + faults_of(with_surprises(expected, drawn), aim_), allowance, [&](Index row) {
          const float room =
              campaign.found(label_).room(forecast.sketches.row(row), 1, kRoomOfNoCopy)[0];
          return kCostOfCopy * std::max(0.0F, kRoomOfNoCopy - room);
        });
    const double screening = clock.seconds();

    Trial trial = campaign.examine(selected(candidates, rows));
    if (timed_) balance_draws(screening, clock.seconds() - screening);
    const Matrix margins = margins_.learn(terms(rows, Eigen::all), trial.log_probabilities, label_);
    const Vector faults = faults_of(margins, aim_);
    for (std::size_t i = 0; i < rows.size(); ++i)
      failures_[drawn[rows[i]].image] += trial.outcomes[i] == Outcome::not_failing ? 0 : 1;
    for (Index i = 0; i < faults.size() && expected.cols() > 0; ++i) {
      const auto row = static_cast<Index>(rows[i]);
      Individual& parent = parents_.emplace_back(std::move(drawn[row]));
      parent.surprise = margins.row(i) - expected.row(row);
      parent.cost = faults[i] + doubts[row];
      failing_share_ +=
          ((trial.outcomes[i] == Outcome::not_failing ? 0 : 1) - failing_share_) / 200;
    }
    return trial;
  }

  std::vector<Individual> draw(std::size_t count) {
    std::vector<Individual> individuals(count);
    for (Individual& individual : individuals) individual = next_individual();
    return individuals;
  }

  /// A stranger is any image in a parent's pose. The others are a parent's own image, or one like
  /// it.
  Individual next_individual() {
    const Genes noise = Genes::NullaryExpr([&] { return kGeneSpread * random_.normal(); });
    Individual child{random_.below(rows_.size()), noise};
    if (!parents_.empty()) {
      Individual& parent = parents_[random_.below(parents_.size())];
      child.genes = kHeredity * parent.genes + std::sqrt(1 - kHeredity * kHeredity) * noise;
      if (random_.uniform() >= kShareOfStrangers) {
        child.image =
            random_.uniform() < kShareOfNeighbours ? neighbour_of(parent.image) : parent.image;
        child.surprise = parent.surprise * (child.image == parent.image ? kSurpriseOnSameImage
                                                                        : kSurpriseOnNeighbour);
        parent.cost += kCostOfChild;
      }
    }
    child.genes = child.genes.cwiseMax(-1).cwiseMin(1);
    return child;
  }

  std::size_t neighbour_of(std::size_t image) {
    std::vector<std::size_t>& nearest = neighbours_[image];
    if (nearest.empty()) {
      Vector gaps = Vector::Zero(sketches_.cols());
      for (const auto component : sketches_.rowwise())
        gaps.array() +=
            (component.transpose().array() - component[static_cast<Index>(image)]).square();
      nearest = oracle::least_rows(gaps, kNeighbours);
      nearest.shrink_to_fit();
    }
    return nearest[random_.below(nearest.size())];
  }

  [[nodiscard]] Candidates candidates_of(const std::vector<Individual>& individuals) const {
    std::vector<data::Pose> poses;
    Candidates candidates;
    std::vector<std::size_t> rows;
    std::vector<data::Bend> bends;
    for (const auto& [image, genes, surprise, cost] : individuals) {
      data::Pose& pose = poses.emplace_back(poses_.at(genes[0], genes[1], genes[2], genes[3]));
      pose.shear_x = kShearPerDegree * poses_.rotation * genes[4];
      pose.shear_y = kShearPerDegree * poses_.rotation * genes[5];
      Eigen::Map<RowVector>(bends.emplace_back().data(), kBendGenes) =
          kBendPerZoom * poses_.zoom * genes.tail<kBendGenes>();
      candidates.origins.push_back({.asked_class = label_,
                                    .seed_index = static_cast<int>(rows.emplace_back(rows_[image])),
                                    .pose = pose,
                                    .bend = bends.back()});
    }
    candidates.images = data::posed(data::select(real_.images, rows), poses, bends);
    return candidates;
  }

  static Matrix terms_of(const std::vector<Individual>& individuals, const Screen::Forecast& seen) {
    Matrix terms(individuals.size(),
                 1 + 2 * Genes::ColsAtCompileTime + seen.features.cols() + seen.sketches.cols());
    for (Index i = 0; i < terms.rows(); ++i) {
      // A larger constant is shrunk less by the ridge.
      terms.row(i) << 10, individuals[i].genes, individuals[i].genes.cwiseAbs2(),
          seen.features.row(i).cwiseMax(0), seen.sketches.row(i);
    }
    return terms;
  }

  static Matrix with_surprises(Matrix margins, const std::vector<Individual>& individuals) {
    for (Index i = 0; i < margins.rows(); ++i) {
      if (individuals[i].surprise.size() > 0) margins.row(i) += individuals[i].surprise;
    }
    return margins;
  }

  /// Where failures are plentiful, the lane can afford to want clearer images.
  [[nodiscard]] Vector cost_of_doubts(const Screen::Forecast& forecast) const {
    const float weight =
        0.2F + (is_referee_weak_ ? 60.0F : 25.0F) * failing_share_ * failing_share_;
    return weight * (forecast.doubts.array() - (is_referee_weak_ ? 0 : kFreeDoubt)).max(0) +
           kCostOfHopeless * forecast.hopeless.array();
  }

  /// Screening pays until it takes about as long as testing.
  void balance_draws(double screening, double testing) {
    if (screening > 0 && testing > 0)
      draws_ = std::clamp(draws_ * std::pow(testing / screening, 0.3), kFewestDraws, kMostDraws);
  }

  /// One to an image, so that the findings spread over the data.
  void keep_best_parents() {
    std::ranges::stable_sort(parents_, {}, &Individual::cost);
    std::set<std::size_t> seen;
    std::erase_if(parents_, [&](const Individual& parent) {
      return failures_[parent.image] >= kMostFailuresPerImage || !seen.insert(parent.image).second;
    });
    parents_.resize(std::min(parents_.size(), kParents));
  }

  const data::ImageSet& real_;
  data::PoseRange poses_;
  std::optional<Index> wrong_model_;
  bool timed_;

  int label_;
  data::Random random_;
  std::vector<std::size_t> stock_;  ///< Rows of the real images that it may use.
  std::size_t admitted_ = 0;        ///< How many of those it has looked at.
  std::vector<std::size_t> rows_;   ///< Those that it uses.
  std::vector<int> failures_;       ///< By image.
  Matrix sketches_;                 ///< A column to an image.
  std::map<std::size_t, std::vector<std::size_t>> neighbours_;
  std::unique_ptr<Screen> screen_;
  MarginForecast margins_;
  std::vector<Individual> parents_;
  std::vector<Individual> resting_parents_;  ///< Those for the other aim.
  std::optional<Index> aim_;                 ///< The model to mislead in this generation, or any.
  std::vector<int> faults_;                  ///< By model.
  int generation_ = 0;
  double draws_ = kDraws;
  float failing_share_ = 0;
  bool is_referee_weak_ = false;
};

}  // namespace

Team anchored_team(const MethodSetup& setup) {
  std::map<int, std::vector<std::size_t>> members;
  for (const std::size_t row : setup.fresh_rows()) members[setup.real.labels[row]].push_back(row);
  return {setup.real.present_classes(), queries_for(setup), setup.random.fork("anchored"),
          [&](int label, data::Random random) {
            return std::make_unique<AnchoredLane>(setup, label, members[label], random);
          }};
}

}  // namespace faultline::search
