#pragma once

#include <memory>
#include <optional>

#include "data/results/results.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "gan/foreign_generator.hpp"
#include "gan/generator_file.hpp"
#include "gan/training.hpp"

namespace faultline {

/// The generator file that a command's searches share: the one that was given, or one that is
/// trained for them.
class GeneratorSetup {
 public:
  /// Loads and checks what it is given, and does no long work. A file that must be trained is kept
  /// at `own_path`. Keeps references to the data and the job.
  GeneratorSetup(const SearchOptions& options, data::Dataset& dataset, Path own_path, Job& job);

  /// Uses this file instead, before `prepare`.
  void use_file(const Path& path);
  /// Goes back to the generator as it was before any tuning, so that it favours no model.
  void forget_tuning();
  /// Trains the file unless there is one.
  void prepare(gan::TrainOptions training);

  /// Null until there is one.
  [[nodiscard]] const gan::GeneratorFile* file() const { return file_ ? &*file_ : nullptr; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] data::ImageShape shape() const { return shape_; }
  /// Whether the generator is the user's own. Then the file gives only the referee.
  [[nodiscard]] bool is_foreign() const { return foreign_ != nullptr; }
  /// Whether there is a generator, or will be.
  [[nodiscard]] bool can_generate() const { return !file_ || file_->generator || foreign_; }
  /// Only `given_sha256` and `own`.
  [[nodiscard]] const GeneratorInfo& info() const { return info_; }
  [[nodiscard]] double training_seconds() const { return training_seconds_; }

 private:
  void open_foreign(const Path& path, const GeneratorOptions& options);
  void use_foreign(gan::GeneratorFile& file) const;

  data::Dataset& dataset_;
  Job& job_;
  OutputOptions output_;
  Path path_;
  data::ImageShape shape_;
  std::optional<gan::GeneratorFile> file_;
  std::unique_ptr<gan::ForeignGenerator> foreign_;
  GeneratorInfo info_;
  double training_seconds_ = 0;
};

}  // namespace faultline
