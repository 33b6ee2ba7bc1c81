#include "search/lanes.hpp"

#include "data/parallel.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kFewestLanes = 8;
/// Rounds double from the one to the other, so that the first findings need not wait for every
/// lane.
constexpr std::size_t kLanesOfFirstRound = 2;
constexpr std::size_t kMostLanesPerRound = 32;
/// A team's yield is taken over about so many of its last rounds.
constexpr double kRoundsRemembered = 10;
/// The weight of the weakest team against the best, so that it can still show what it has learnt.
constexpr double kLeastWeight = 0.15;
/// That of the second team when the shares are fixed.
constexpr double kFixedWeight = 1.0 / 3;

/// Gives the teams turns, and shares of the budget that follow the square of their recent yield.
class Relay final : public Method {
 public:
  Relay(std::vector<Team> teams, const MethodSetup& setup)
      : timed_(setup.timed), has_fixed_shares_(setup.wrong_model.has_value()) {
    for (Team& team : teams) {
      lane_count_ += team.lanes.size();
      runners_.push_back({std::move(team)});
    }
  }

  void step(Campaign& campaign) override {
    Runner& runner = *std::ranges::min_element(runners_, {}, [](const Runner& one) {
      // No class waits for a second turn of another.
      return std::pair(one.next >= one.team.lanes.size(), one.debt);
    });
    const Funnel before = campaign.funnel();
    const data::Stopwatch clock;
    const auto& lanes = runner.team.lanes;
    // A turn for every lane takes at most half of the budget, however many classes share it.
    const std::size_t queries = std::clamp<std::size_t>(
        campaign.budget().count.value_or(INT64_MAX) / (2 * lane_count_), 1, runner.team.queries);
    const auto allowances = campaign.allowances(
        std::min({lanes.size(), kLanesOfFirstRound + runner.next, kMostLanesPerRound}), queries);
    std::vector<Trial> trials(allowances.size());
    data::parallel_for(trials.size(), [&](std::size_t i) {
      if (!campaign.must_stop())
        trials[i] = lanes[(runner.next + i) % lanes.size()]->advance(campaign, allowances[i]);
    });
    runner.next += trials.size();
    for (Trial& trial : trials) campaign.commit(trial);

    const double cost =
        timed_ ? clock.seconds() : static_cast<double>(campaign.funnel().queries - before.queries);
    const auto found = static_cast<double>(campaign.funnel().distinct - before.distinct);
    runner.cost += (cost - runner.cost) / kRoundsRemembered;
    runner.found += (found - runner.found) / kRoundsRemembered;
    const double best = std::ranges::max_element(runners_, {}, &Runner::yield)->yield();
    double weight = best > 0 ? std::max(kLeastWeight, std::pow(runner.yield() / best, 2)) : 1;
    if (has_fixed_shares_) weight = &runner == runners_.data() ? 1 : kFixedWeight;
    runner.debt += cost / weight;
  }

 private:
  struct Runner {
    Team team;
    std::size_t next = 0;
    double cost = 0;
    double found = 0;
    double debt = 0;

    [[nodiscard]] double yield() const { return cost > 0 ? found / cost : 0; }
  };

  bool timed_;
  /// Searches for each model's faults are compared, so early luck must not give them other efforts.
  bool has_fixed_shares_;
  std::size_t lane_count_ = 0;
  std::vector<Runner> runners_;
};

}  // namespace

Team::Team(std::span<const int> classes, std::size_t queries_per_lane, const data::Random& random,
           const MakeLane& make)
    : queries(queries_per_lane) {
  while (lanes.size() < kFewestLanes) {
    for (const int label : classes) lanes.push_back(make(label, random.fork("lane", lanes.size())));
  }
}

std::unique_ptr<Method> make_nsga2(const MethodSetup& setup) {
  std::vector<Team> teams;
  // Without poses, a real image cannot be changed at all.
  if (setup.variant != "latent" && setup.poses.rotation > 0) teams.push_back(anchored_team(setup));
  teams.push_back(latent_team(setup));
  return std::make_unique<Relay>(std::move(teams), setup);
}

std::unique_ptr<Method> make_anchored(const MethodSetup& setup) {
  std::vector<Team> teams;
  teams.push_back(anchored_team(setup));
  return std::make_unique<Relay>(std::move(teams), setup);
}

}  // namespace faultline::search
