#pragma once

#include <optional>
#include <string>

#include "core/budget.hpp"
#include "data/results/results.hpp"
#include "data/transforms.hpp"
#include "engine/inputs/seed_choice.hpp"
#include "engine/options.hpp"
#include "gan/training.hpp"
#include "gan/tuning.hpp"
#include "search/methods.hpp"

namespace faultline {

/// What the options of a search come to, for one method.
struct SearchPlan {
  /// `default_method` is used when the options name none. Throws when they contradict each other.
  SearchPlan(const SearchOptions& options, const std::string& default_method);

  /// What is left of `--time` after so many seconds, less a reserve for the report.
  [[nodiscard]] std::optional<double> time_left(double elapsed) const;
  /// The training's budget, when it begins after so many seconds.
  [[nodiscard]] Budget training_budget(double elapsed) const;
  /// The tuning's budget likewise, or nothing when tuning would not pay. `image_seconds` is the
  /// time that the models take for one image.
  [[nodiscard]] std::optional<Budget> tuning_budget(double elapsed, double image_seconds) const;
  /// False when no budget could lead to tuning.
  [[nodiscard]] bool may_tune() const;
  [[nodiscard]] bool must_tune() const;
  /// The budget of the search for weaknesses, when it begins after so many seconds. Nothing when
  /// there is to be none.
  [[nodiscard]] std::optional<Budget> weakness_budget(double elapsed,
                                                      std::int64_t usual_queries) const;

  const search::MethodEntry* method;
  Budget budget;
  bool has_default_budget;
  data::PoseRange poses;
  gan::TrainOptions training;
  gan::TuneOptions tuning;
  SeedChoice seeds;
  RunSettings settings;
};

/// Those of the data and of the search for weaknesses, which a gate has too.
RunSettings shared_settings(const SearchOptions& options);
std::string default_method(const SearchOptions& options);
/// Whether the options give a generator, or ask for one to be trained.
bool names_a_generator(const SearchOptions& options);
/// True when the user named a method, or gave an option that only a generator's method takes.
bool insists_on_method(const MethodOptions& method);

}  // namespace faultline
