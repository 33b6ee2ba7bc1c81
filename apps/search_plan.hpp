#pragma once

#include "apps/training.hpp"
#include "search/methods.hpp"

namespace faultline::apps {

/// The options that `diff` and `fuzz` share, beside those of training and tuning.
Options search_options(std::size_t model_count, const std::string& default_method);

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

  const search::MethodEntry* method;
  data::Budget budget;
  std::optional<int> population;
  std::optional<Index> wrong_model;
  data::PoseRange poses;
  bool black_box;
  gan::TrainOptions training;
  gan::TuneOptions tuning;
  Json settings;  ///< For the summary.
};

}  // namespace faultline::apps
