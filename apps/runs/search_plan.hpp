#pragma once

#include "apps/options/seed_options.hpp"
#include "apps/options/training.hpp"
#include "search/methods.hpp"

namespace faultline::apps {

/// The options that `diff` and `fuzz` share, beside those of training and tuning.
Options search_options(std::size_t model_count, const std::string& default_method);

/// Those of the seed-based fuzzers.
Options fuzzer_options();

/// What the options of a search ask for.
struct SearchPlan {
  /// `default_method` is used without `--method`.
  SearchPlan(const Arguments& arguments, std::size_t model_count,
             const std::string& default_method);

  /// What is left of `--time` after so many seconds, less a reserve for the report.
  [[nodiscard]] std::optional<double> time_left(double elapsed) const;
  /// The training's budget, when it begins after so many seconds.
  [[nodiscard]] data::Budget training_budget(double elapsed) const;
  /// The tuning's budget likewise, or nothing when tuning would not pay. `image_seconds` is the
  /// time that the models take for one image.
  [[nodiscard]] std::optional<data::Budget> tuning_budget(double elapsed,
                                                          double image_seconds) const;
  /// False when no budget could lead to tuning.
  [[nodiscard]] bool may_tune() const;
  [[nodiscard]] bool must_tune() const;
  /// False when an option is given that only a generator's method takes.
  [[nodiscard]] static bool is_free_to_choose(const Arguments& arguments);

  const search::MethodEntry* method;
  std::string variant;
  data::Budget budget;
  std::optional<int> population;
  std::optional<Index> wrong_model;
  data::PoseRange poses;
  bool black_box;
  gan::TrainOptions training;
  gan::TuneOptions tuning;
  search::NeuronGoal goal;
  SeedChoice seeds;
  search::FuzzOptions fuzzing;
  bool keep_unvetted;
  bool shows_sources;
  Json settings;  ///< For the summary.
};

}  // namespace faultline::apps
