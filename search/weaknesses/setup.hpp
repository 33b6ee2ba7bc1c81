#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/edit_ranges.hpp"
#include "data/journal.hpp"
#include "oracle/scores/decision.hpp"
#include "search/runner.hpp"
#include "search/weaknesses/trial.hpp"

namespace faultline::search {

struct WeaknessSetup {
  /// The labels and columns of the runner's images.
  [[nodiscard]] const data::ImageSet& images() const { return runner.real().listing(); }

  Runner& runner;   ///< Of real images on which the models were not trained.
  data::Rows rows;  ///< Those that may be searched or held out. They are sorted.
  std::vector<data::Column> columns;
  data::EditRanges ranges;
  std::int64_t queries = 0;  ///< The search plans for so many.
  /// It may make more, where a limit on time stands in for one on queries.
  std::optional<std::int64_t> most_queries;
  std::uint64_t seed = 0;
  int most_conditions = 3;
  oracle::Allowances allowances;
  bool tests_only_last = false;  ///< As a gate does, which has no use for the reference's faults.
  double risk = oracle::kSignificance;  ///< This search's share of the chance of a false claim.
  /// Features in which images that look alike are near each other.
  std::function<Matrix(data::ImageView)> embed;
  Trial::IsWaived is_waived;         ///< May be empty.
  std::string stage = "weaknesses";  ///< For progress.
  data::Journal journal;             ///< For the time before a kill.
};

}  // namespace faultline::search
