#pragma once

#include "apps/command.hpp"
#include "apps/coverage.hpp"
#include "apps/inputs.hpp"
#include "apps/referee_options.hpp"
#include "apps/run_folder.hpp"
#include "apps/search_plan.hpp"

namespace faultline::apps {

/// A search of one or two models, from its options to its run folder.
class SearchRun {
 public:
  /// Loads and checks all that it is given, and does no long work. The operands are the models.
  /// Keeps references to the arguments and the console.
  SearchRun(std::string command, const Arguments& arguments, Console& console);

  /// Trains and tunes where needed, searches, and writes the run folder. Returns the summary, which
  /// after an interruption before the search has only `interrupted` and `generator`.
  Json perform();

  [[nodiscard]] const Inputs& inputs() const { return inputs_; }

 private:
  void choose_targets();
  void tune(gan::GeneratorFile& file, const data::ImageSet& real);
  [[nodiscard]] Json search(const gan::GeneratorFile& file, const data::ImageSet& real,
                            const Json& context);

  data::Stopwatch clock_;
  std::string command_;
  const Arguments& arguments_;
  Console& console_;
  SearchPlan plan_;
  RunFolder folder_;
  Path generator_path_;
  std::optional<gan::GeneratorFile> given_;
  Inputs inputs_;
  data::ImageShape shape_;
  std::optional<RefereeChoice> referee_choice_;
  std::optional<gan::Targets> targets_;  ///< Present when the generator may be tuned.
  std::optional<CoverageMeter> meter_;   ///< For one model that has neurons.
  search::NeuronGoal goal_;
  double image_seconds_ = 0;
  double tuning_seconds_ = 0;
  std::int64_t gradient_passes_ = 0;
};

/// Performs it, and prints the result.
Exit run_search(const std::string& command, const Arguments& arguments, Console& console);

}  // namespace faultline::apps
