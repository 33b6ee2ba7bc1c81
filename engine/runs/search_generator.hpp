#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/runs/search_plan.hpp"
#include "engine/runs/testbed.hpp"
#include "gan/tuning.hpp"

namespace faultline {

/// One search's copy of the testbed's generator file, which it may tune for the models.
class SearchGenerator {
 public:
  /// Checks the plan against the file, and does no long work. Keeps references
  /// to the testbed and the job.
  SearchGenerator(Testbed& testbed, const SearchPlan& plan, bool is_resumed, Job& job);

  [[nodiscard]] bool may_be_tuned() const { return targets_.has_value(); }

  /// Takes the file, once the testbed has it. For a method that draws from the generator, gives a
  /// clause that says why its images cannot be trusted, if so. All ranks get the same.
  std::string take_file(const SearchPlan& plan);
  /// Aims it at the models where the plan's time allows, and keeps it in the output folder then.
  void tune(const SearchPlan& plan, const OutputOptions& output, double elapsed);

  /// The rest is for after those.
  [[nodiscard]] const gan::GeneratorFile& file() const { return *file_; }
  /// For the classes that it can draw. Null unless it was given to `tune`.
  [[nodiscard]] const gan::Generator* generator() const {
    return generator_ ? &*generator_ : nullptr;
  }
  /// Sets `generator`, and adds to the seconds of training and tuning, and the gradient passes.
  void describe(RunResult& result) const;

 private:
  void choose_targets(const SearchPlan& plan);
  /// Notes the classes that the generator cannot draw. When that is all, a clause that says so.
  std::optional<std::string> find_unfit_classes();
  /// With all its classes where none is fit, since a user may insist on it.
  [[nodiscard]] gan::Generator for_fit_classes(const gan::Generator& generator) const;

  Testbed& testbed_;
  const GeneratorSetup& setup_;
  Job& job_;
  Path path_;
  std::unique_ptr<gan::GeneratorFile> file_;
  std::optional<gan::TargetModels> targets_;
  std::optional<std::vector<int>> unfit_classes_;
  std::optional<gan::Generator> generator_;
  double tuning_seconds_ = 0;
  std::int64_t gradient_passes_ = 0;
};

}  // namespace faultline
