#pragma once

#include "search/methods.hpp"

/// Our own searches are many small populations, each on one class.
namespace faultline::search {

class Lane {
 public:
  virtual ~Lane() = default;
  /// Breeds and tests one generation, with at most `allowance` queries. Lanes advance side by side.
  virtual Trial advance(const Campaign& campaign, std::size_t allowance) = 0;
};

/// Lanes of one sort.
struct Team {
  using MakeLane = std::function<std::unique_ptr<Lane>(int label, data::Random random)>;
  /// A lane for each class, or several when the classes are few.
  Team(std::span<const int> classes, std::size_t queries_per_lane, const data::Random& random,
       const MakeLane& make);

  std::vector<std::unique_ptr<Lane>> lanes;
  std::size_t queries;  ///< The most for one generation of a lane.
};

Team latent_team(const MethodSetup& setup);
Team anchored_team(const MethodSetup& setup);

}  // namespace faultline::search
