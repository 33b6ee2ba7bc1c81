#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/results/results.hpp"
#include "engine/figures/coverage.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/inputs/referee_choice.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "gan/foreign_generator.hpp"
#include "gan/generator_file.hpp"
#include "gan/training.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/models/model.hpp"
#include "oracle/referee/cnn_referee.hpp"

namespace faultline {

/// What any number of searches share: the data, the models, and the generator with its referee.
class Testbed {
 public:
  /// Loads and checks all that it is given, and does no long work. Without a generator file, one is
  /// later trained and kept as `own_generator`. Keeps a reference to the job. `loaded` are the data
  /// and the cards' models, if the caller has them already.
  Testbed(SearchOptions options, const std::vector<oracle::Card>& cards, Path own_generator,
          Job& job, oracle::Purpose purpose = oracle::Purpose::testing,
          std::optional<Inputs> loaded = {});

  /// `data`, `models`, `referee` and `generator`, as far as they are known without any work.
  [[nodiscard]] const RunResult& description() const { return description_; }
  /// Runs the models on the real images. Later calls give the same at once.
  const Measurement& measurement();

  /// From a few real images.
  struct Estimate {
    double best_accuracy = 0;
    double image_seconds = 0;  ///< How long all the models take for one image.
  };
  Estimate estimate();
  /// How long `measurement` will take.
  double measuring_seconds();
  /// Has `measurement` take a sample of the real images, if all would take longer.
  void limit_measuring(double seconds);

  /// Before `prepare`: the generator file will be written again, so it must hold no images.
  void expect_saving() { will_save_ = true; }
  /// Uses this generator file, before `prepare`.
  void use_file(const Path& path);
  /// Trains the generator unless there is one, and brings the training images to its size.
  void prepare(gan::TrainOptions training);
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
  /// The user's own. Then the file gives only the referee.
  [[nodiscard]] bool has_foreign_generator() const { return foreign_ != nullptr; }
  /// Whether there is a generator, or will be.
  [[nodiscard]] bool can_generate() const { return !file_ || file_->generator || foreign_; }

  /// The rest is for after `prepare`.
  [[nodiscard]] const data::ImageSet& real() const { return inputs_.dataset.training(); }
  /// The file's, with `--strictness` and `--referee` applied.
  [[nodiscard]] const oracle::CnnReferee& referee() const { return *referee_; }
  /// Whether findings can be trusted, as far as the referee and the images' size go. It is final
  /// after `measurement`.
  [[nodiscard]] bool is_reliable() const;
  [[nodiscard]] double training_seconds() const { return training_seconds_; }
  /// The models' graphs. Throws when one is a black box; `need` says what cannot be done then.
  const std::vector<oracle::Graph>& graphs(const std::string& need);
  /// Null unless there is one model, which has neurons.
  const CoverageMeter* meter();

 private:
  void open_foreign(const Path& path);
  void use_foreign();
  void judge_mistakes(Measurement& measured);

  SearchOptions options_;
  Job& job_;
  Path generator_path_;
  std::unique_ptr<gan::GeneratorFile> file_;
  std::unique_ptr<gan::ForeignGenerator> foreign_;
  Inputs inputs_;
  data::ImageShape shape_;
  std::unique_ptr<RefereeChoice> referee_choice_;
  std::unique_ptr<oracle::CnnReferee> referee_;
  RunResult description_;
  std::optional<Measurement> measurement_;
  std::vector<data::ImageSet> mistakes_;  ///< Of each model, until the referee has judged them.
  std::optional<Estimate> estimate_;
  double training_seconds_ = 0;
  std::size_t most_measured_ = SIZE_MAX;
  bool will_save_ = false;
  bool scaling_harms_ = false;
  bool referee_is_outdone_ = false;
  std::vector<oracle::Graph> graphs_;
  std::unique_ptr<CoverageMeter> meter_;
};

}  // namespace faultline
