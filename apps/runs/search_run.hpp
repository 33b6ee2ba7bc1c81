#pragma once

#include "apps/cli/command.hpp"
#include "apps/options/resume.hpp"
#include "apps/runs/earlier_search.hpp"
#include "apps/runs/search_plan.hpp"
#include "apps/runs/testbed.hpp"

namespace faultline::apps {

inline constexpr std::size_t kMostTestedModels = 26;  // The report gives each a letter.

/// One search, from its options to its run folder.
class SearchRun {
 public:
  /// Checks the options against the testbed, claims the folder `-o`, and does no long work. Keeps
  /// references to the testbed and the console.
  SearchRun(std::string command, Testbed& testbed, Arguments arguments, Console& console);

  /// Trains and tunes where needed, searches, and writes the run folder. `--time` counts on the
  /// `clock`. Returns the summary as stored, which after an interruption before the search has only
  /// `interrupted` and `generator`.
  Json perform(const data::Stopwatch& clock);

  [[nodiscard]] const SearchPlan& plan() const { return plan_; }

 private:
  void fall_back_to(const std::string& method, const std::string& reason);
  void look_for_earlier_search();
  void claim_folder() const;
  void choose_targets();
  /// Whether the generator is too weak for its findings to count.
  bool prepare_generator(gan::GeneratorFile& file, const data::Stopwatch& clock);
  [[nodiscard]] Json context_of(const gan::GeneratorFile& file, bool is_weak) const;
  [[nodiscard]] std::optional<double> search_seconds(double elapsed);
  void tune(gan::GeneratorFile& file, double elapsed);

  [[nodiscard]] search::MethodSetup method_setup(const gan::GeneratorFile& file);
  [[nodiscard]] Json search(const gan::GeneratorFile& file, const Json& context,
                            const data::Stopwatch& clock);

  std::string command_;
  Testbed& testbed_;
  Arguments arguments_;
  Console& console_;
  SearchPlan plan_;
  RunFolder folder_;
  Resuming resuming_;
  std::optional<EarlierSearch> earlier_;  ///< Present when it is being resumed.
  Path generator_path_;
  std::optional<gan::Targets> targets_;  ///< Present when the generator may be tuned.
  double tuning_seconds_ = 0;
  std::int64_t gradient_passes_ = 0;
};

/// Performs the search of the operands, and prints the result.
Exit run_search(const std::string& command, const Arguments& arguments, Console& console);

}  // namespace faultline::apps
