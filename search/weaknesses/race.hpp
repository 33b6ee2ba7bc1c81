#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

namespace faultline::search {

struct RaceRules {
  std::size_t ratio = 2;  ///< One in so many goes on to the next round.
  std::size_t winners = 1;
  std::optional<int> rounds;  ///< By default, until only the winners are left.
};

/// Successive halving. In each round, `measure(racers, round)` sets every racer's `score`, and the
/// best go on. Returns the winners, the best first.
template <class Racer, class Measure>
std::vector<Racer> race_to_winners(std::vector<Racer> racers, const RaceRules& rules,
                                   Measure measure) {
  const auto goes_on = [&](int round) {
    return rules.rounds ? round < *rules.rounds && !racers.empty() : racers.size() > rules.winners;
  };
  for (int round = 0; goes_on(round); ++round) {
    measure(racers, round);
    std::ranges::stable_sort(racers, std::greater{}, &Racer::score);
    const std::size_t share =
        round + 1 == rules.rounds ? 0 : (racers.size() + rules.ratio - 2) / rules.ratio;
    while (racers.size() > std::max(rules.winners, share)) racers.pop_back();
  }
  return racers;
}

}  // namespace faultline::search
