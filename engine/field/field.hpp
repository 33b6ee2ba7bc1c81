#pragma once

#include <optional>

#include "data/results/findings.hpp"
#include "engine/field/camera_run.hpp"
#include "engine/runs/run_folder.hpp"
#include "oracle/models/inputs.hpp"
#include "oracle/scores/decision.hpp"
#include "search/field/disputes.hpp"

namespace faultline {

/// What one study of the field may spend, and what it gives.
struct FieldPlan {
  gan::CameraOptions camera;
  Path file;  ///< For a camera that must be trained. Without it, that is not kept.
  OutputOptions output;
  std::optional<double> seconds;  ///< That the command has left.
  /// With it, the disputed pictures are kept for a review.
  std::optional<oracle::Allowance> allowance;
};

/// What a command knows of where the models will run: the pictures of `--field`, and their camera.
class Field {
 public:
  /// Nothing unless there are pictures, or the `generator` is a camera. That path is then cleared,
  /// since it has no other use. It does no long work.
  static std::optional<Field> open(const FieldOptions& options, Path& generator,
                                   const DataOptions& data, Job& job);

  /// Likewise for a search. Where a camera must be trained, it takes the budget for training.
  static std::optional<Field> open(SearchOptions& options, Job& job);

  /// Learns the camera, unless it was given, and tests it and the pictures on the models.
  void study(const oracle::Inputs& inputs, FieldPlan plan, Job& job);
  /// Only the pictures as they are, for models without labelled data.
  void compare_models(const oracle::Inputs& inputs, const FieldPlan& plan, Job& job);

  /// Null unless its pictures count, and differ from the labelled ones.
  [[nodiscard]] const gan::Camera* camera() const;
  /// A hash of all that was given.
  [[nodiscard]] std::string identity() const;
  /// Goes on with an earlier study's disputed pictures, which a person may have labelled.
  void take_disputes(const FieldResult& earlier, const RunFolder& folder);

  void claim(const RunFolder& folder, const Outputs& outputs) const;
  /// Its files, which the run's report and later commands read.
  void write_to(const RunFolder& folder) const;
  /// With the outcome of its test.
  void save_camera(const Path& file, const Path& grid) const;

  FieldResult result;

 private:
  std::optional<search::FieldAnswers> ask(const oracle::Inputs& inputs, const FieldPlan& plan,
                                          std::optional<double> seconds, Job& job);

  std::string backbone_;
  Budget training_budget_;
  std::optional<FieldPictures> pictures_;
  std::optional<gan::TrainedCamera> trained_;
  Path given_;
  std::string given_hash_;
  data::Findings disputed_;
  data::Images grid_;
};

/// The plan of `diff`, `fuzz` and `gate`, which have so many `seconds` left.
FieldPlan field_plan(const SearchOptions& options, const oracle::Allowance& allowance,
                     std::optional<double> seconds);

}  // namespace faultline
