#pragma once

#include <optional>
#include <string>

#include "core/budget.hpp"
#include "data/results/results.hpp"
#include "data/transforms.hpp"
#include "engine/inputs/seed_choice.hpp"
#include "engine/options.hpp"
#include "engine/runs/referees.hpp"
#include "gan/training.hpp"
#include "gan/tuning.hpp"
#include "search/methods.hpp"

namespace faultline {

/// The most that each stage takes of the `--time` that is left when it begins. The search for
/// findings has the rest.
struct TimeShares {
  double measuring = 0.1;  ///< Where no search for weaknesses comes first.
  /// Weaknesses are the answer, and get what they need. Only beside a generator file, whose
  /// training needs minutes, and whose small images make their queries cheap, do they get at most
  /// this.
  double weaknesses_beside_generator = 0.45;
  double coverage = 0.12;     ///< For the real images' ranges, beside which findings are measured.
  double referee = 0.4;       ///< A weaker one would accept fewer of the findings.
  double editor = 0.3;        ///< For a method that draws from one.
  double training = 2.0 / 3;  ///< A poor generator finds nothing, however long it is searched.
  double most_training = 0.85;  ///< Even where the user asks for longer.
  double tuning = 0.25;         ///< It gains less than the training, and must leave time to search.
  double search_before_coverage = 0.85;  ///< Coverage runs the findings through the model again.
};

/// With less time, a referee could not be made and used.
inline constexpr double kLeastFindingSeconds = 8;

/// What the options of a search come to, for one method.
struct SearchPlan {
  /// `default_method` is used when the options name none. Throws when they contradict each other.
  SearchPlan(const SearchOptions& options, const std::string& default_method,
             bool has_generator_file);

  /// So much of what is left of `--time` after so many seconds, less a reserve for the report.
  [[nodiscard]] std::optional<double> time_left(double elapsed, double share = 1) const;
  /// The training's budget, when it begins after so many seconds.
  [[nodiscard]] Budget training_budget(double elapsed) const;
  /// The tuning's budget likewise, or nothing when tuning would not pay. `image_seconds` is the
  /// time that the models take for one image.
  [[nodiscard]] std::optional<Budget> tuning_budget(double elapsed, double image_seconds) const;
  /// False when no budget could lead to tuning.
  [[nodiscard]] bool may_tune() const;
  [[nodiscard]] bool must_tune() const;
  /// The queries of the search for weaknesses. Nothing when there is to be none.
  [[nodiscard]] std::optional<std::int64_t> weakness_queries(std::int64_t usual) const;
  [[nodiscard]] RefereeRequest referee_request(double elapsed) const;

  const search::MethodEntry* method;
  bool has_generator_file;
  TimeShares shares;
  Budget budget;
  bool has_default_budget;
  data::PoseRange poses;
  gan::TrainOptions training;
  gan::TuneOptions tuning;
  SeedChoice seeds;
  RunSettings settings;
};

/// Throws when they contradict each other, whatever the data turns out to be.
void check_search_options(const SearchOptions& options);
/// Those of the data and of the search for weaknesses, which a gate has too.
RunSettings shared_settings(const SearchOptions& options);
/// Named edits need no training, so they are the default where there is no generator file.
std::string default_method(const SearchOptions& options, bool has_generator_file);
/// Whether the options give a generator, or ask for one to be trained.
bool names_a_generator(const SearchOptions& options);
/// Likewise, or for one to be tuned, or to go on with a training that has begun.
bool asks_for_generator_file(const SearchOptions& options);
/// Whether the searches get a generator file: where they ask for one, and on small images, which
/// its ACGAN can draw at their own size. The method `edits` needs none.
bool uses_generator_file(const SearchOptions& options, const data::Dataset& dataset);
/// True when the user named a method, or gave an option that only a generator's method takes.
bool insists_on_method(const MethodOptions& method);

}  // namespace faultline
