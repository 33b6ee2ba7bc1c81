#pragma once

#include "apps/coverage.hpp"
#include "apps/inputs.hpp"
#include "apps/referee_options.hpp"
#include "gan/training.hpp"

namespace faultline::apps {

/// What any number of searches share: the data, the models, and the generator with its referee.
class Testbed {
 public:
  /// Loads and checks all that it is given, and does no long work. Without `--generator`, one is
  /// later trained and kept as `own_generator`. Keeps references to the arguments and the console.
  Testbed(const Arguments& arguments, const std::vector<oracle::Card>& cards, Path own_generator,
          Console& console);

  /// Runs the models on the real images. Later calls give the same at once.
  const Json& measurement();
  /// Trains the generator unless there is one, and brings the training images to its size.
  void prepare(const gan::TrainOptions& training);

  [[nodiscard]] bool is_prepared() const { return referee_ != nullptr; }

  /// Exchanges the two models, after `prepare`.
  void reverse_models();
  /// Tests other models from now on, after `prepare`.
  void use_models(std::vector<oracle::Model> models);
  /// Goes back to the generator as it was before any tuning, so that it favours no model.
  void forget_tuning();

  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  [[nodiscard]] data::ImageShape shape() const { return shape_; }
  /// Null until there is one.
  [[nodiscard]] const gan::GeneratorFile* file() const { return file_.get(); }
  [[nodiscard]] const Path& generator_path() const { return generator_path_; }
  /// The rest is for after `prepare`.
  [[nodiscard]] const data::ImageSet& real() const { return inputs_.dataset.training(); }
  /// The file's, with `--strictness` and `--referee` applied.
  [[nodiscard]] const oracle::Referee& referee() const { return *referee_; }
  /// How long the models take for one image.
  [[nodiscard]] double image_seconds() const { return image_seconds_; }

  /// The models' graphs. Throws when one is a black box; `need` says what cannot be done then.
  const std::vector<oracle::Graph>& graphs(const std::string& need);
  /// Null unless there is one model, which has neurons.
  const CoverageMeter* meter();

 private:
  const Arguments& arguments_;
  Console& console_;
  Path generator_path_;
  std::unique_ptr<gan::GeneratorFile> file_;
  Inputs inputs_;
  data::ImageShape shape_;
  std::unique_ptr<RefereeChoice> referee_choice_;
  std::unique_ptr<oracle::Referee> referee_;
  Json measurement_;
  double image_seconds_ = 0;
  std::vector<oracle::Graph> graphs_;
  std::unique_ptr<CoverageMeter> meter_;
};

}  // namespace faultline::apps
