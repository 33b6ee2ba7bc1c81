#pragma once

#include "apps/cli/console.hpp"
#include "data/findings.hpp"

namespace faultline::apps {

/// The runs of one entry of a comparison.
struct Contestant {
  /// `coverage` may be null.
  void add(const Json& summary, const Json& coverage, const data::Findings& findings);

  std::string name;
  Json runs = Json::array();  ///< Flat objects, with the same keys.
  /// When each finding of each run was made.
  std::vector<double> queries;
  std::vector<double> seconds;
  data::ImageSet examples;  ///< Evenly through the first run.
};

/// For each contestant: its `runs`, each figure's `mean` with its interval, and its `effect`
/// against the first.
Json standings(const std::vector<Contestant>& contestants);

Table standings_rows(const Json& standings);
std::string runs_csv(const Json& standings);
std::string methods_csv(const Json& standings);

}  // namespace faultline::apps
