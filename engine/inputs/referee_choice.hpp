#pragma once

#include <memory>
#include <vector>

#include "data/dataset.hpp"
#include "data/results/figures.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "oracle/models/model.hpp"
#include "oracle/referee/cnn_referee.hpp"

namespace faultline {

/// What `--strictness` and `--referee` ask of a file's referee.
class RefereeChoice {
 public:
  /// Opens the user's own referee, if any, on the `real` data. It must be none of the `tested`.
  RefereeChoice(const RefereeOptions& options, const data::Dataset* real,
                const std::vector<oracle::Model>& tested, Job& job);

  /// With `real` data, a changed referee is measured on it afresh.
  [[nodiscard]] oracle::CnnReferee applied_to(oracle::CnnReferee referee,
                                              const data::Dataset* real) const;
  /// Null unless the user gave one.
  [[nodiscard]] const std::shared_ptr<const oracle::Model>& model() const { return model_; }
  /// Only `strictness`, `model` and `files`.
  [[nodiscard]] RefereeInfo info() const;

 private:
  float strictness_;
  std::shared_ptr<const oracle::Model> model_;
};

/// Warns of each measured model that is clearly more accurate than the labels that the referee
/// accepts. True when there is one: then findings are unreliable.
bool warn_of_stronger_models(const oracle::Calibration& referee, const Measurement& measurement,
                             Job& job);

}  // namespace faultline
