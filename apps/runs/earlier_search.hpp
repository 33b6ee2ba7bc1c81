#pragma once

#include "apps/runs/run_folder.hpp"
#include "search/campaign.hpp"

namespace faultline::apps {

/// A search that a run folder holds, finished or not. Its summary says how much of it counts,
/// since a kill can come between the findings' write and the summary's.
class EarlierSearch {
 public:
  /// Nothing when no search has begun there.
  static std::optional<EarlierSearch> in(const RunFolder& folder);

  /// What differs in a search that `wanted` describes as a summary would, budgets apart.
  [[nodiscard]] std::optional<std::string> difference_from(const Json& wanted) const;
  /// The file that it drew on: the run's own, or else the `given` one.
  [[nodiscard]] std::optional<Path> generator_file(const Path& given) const;
  /// Whether it came to its end under the budgets of these settings.
  [[nodiscard]] bool has_spent(const Json& settings) const;

  [[nodiscard]] search::Harvest harvest() const;
  /// The number at a JSON pointer, or 0.
  [[nodiscard]] double number(const std::string& pointer) const;
  [[nodiscard]] std::string text(const std::string& pointer) const;
  [[nodiscard]] const Json& summary() const { return summary_; }

 private:
  explicit EarlierSearch(const RunFolder& folder)
      : folder_(folder), summary_(folder.read_summary()) {}

  RunFolder folder_;
  Json summary_;
};

}  // namespace faultline::apps
