#pragma once

#include "apps/options/inputs.hpp"
#include "oracle/referee/referee.hpp"

namespace faultline::apps {

Options referee_options();

/// What `--strictness` and `--referee` ask of a file's referee.
class RefereeChoice {
 public:
  /// Opens the user's own referee, if any, on the `real` data. It must be none of the `tested`.
  RefereeChoice(const Arguments& arguments, const data::Dataset* real,
                const std::vector<oracle::Model>& tested, Console& console);

  /// With `real` data, a changed referee is measured on it afresh.
  [[nodiscard]] oracle::Referee applied_to(oracle::Referee referee,
                                           const data::Dataset* real) const;

  /// `strictness`, `model` and its `files`, as a summary has them.
  [[nodiscard]] Json json() const;

 private:
  float strictness_;
  std::shared_ptr<const oracle::Model> model_;
};

/// Warns of each model of a measurement that is clearly more accurate than the referee.
void warn_of_stronger_models(const oracle::Calibration& referee, const Json& measurement,
                             Console& console);

}  // namespace faultline::apps
