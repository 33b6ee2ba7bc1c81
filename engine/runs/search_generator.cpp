#include "engine/runs/search_generator.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/ranks.hpp"
#include "core/text.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/runs/training_run.hpp"
#include "gan/figures.hpp"
#include "gan/fitness.hpp"
#include "gan/suitability.hpp"
#include "oracle/models/description.hpp"

namespace faultline {

SearchGenerator::SearchGenerator(Testbed& testbed, const SearchPlan& plan, bool is_resumed,
                                 Job& job)
    : testbed_(testbed), setup_(*testbed.generator()), job_(job), path_(setup_.path()) {
  if (!setup_.can_generate() && plan.method->needs_generator())
    std::ignore = setup_.file()->require_generator(path_);
  if (!is_resumed) choose_targets(plan);
  if (targets_) gan::require_trainable(testbed.inputs().dataset);
}

void SearchGenerator::choose_targets(const SearchPlan& plan) {
  const std::vector<oracle::Model>& models = testbed_.inputs().models;
  if (models.size() > 2 || (!plan.may_tune() && plan.method->name != "fuzzgan")) return;
  if (setup_.is_foreign()) {
    if (plan.must_tune() || plan.method->name == "fuzzgan")
      throw InputError("--generator", "a generator of your own cannot be tuned",
                       "Use --method nsga2, without --tune-steps and --tune-time.");
    return;
  }
  targets_ = targets_of(models, setup_.shape());
  if (!targets_ && (plan.must_tune() || plan.method->name == "fuzzgan"))
    targets_ = require_targets(models, setup_.shape());
  const gan::GeneratorFile* given = setup_.file();
  if (targets_ && given != nullptr && given->tuning &&
      given->tuning->fingerprint == targets_->fingerprint()) {
    job_.note(fmt::format("The generator was already tuned for {}, so it is not tuned again.",
                          fmt::join(targets_->names, " and ")));
    targets_.reset();
  } else if (!plan.may_tune() && plan.method->name == "fuzzgan") {
    throw InputError("--black-box", "fuzzgan needs a generator that was tuned for this model",
                     "Leave --black-box out, or use --method nsga2.");
  }
}

std::optional<std::string> SearchGenerator::find_unfit_classes() {
  const gan::Generator& plain = file_->plain_generator(path_);
  const ScoreResult fitness = gan::fitness_of(plain, file_->referee, testbed_.inputs().dataset);
  std::vector<int>& unfit = unfit_classes_.emplace();
  std::vector<std::string> names;
  for (const ClassScores& entry : fitness.classes) {
    if (ranks::greatest(entry.unfit_because ? 1 : 0) == 0) continue;
    unfit.push_back(entry.label);
    names.push_back(entry.name);
  }
  if (unfit.size() >= plain.classes().size())
    return "The generator is fit for use for no class (`faultline score` says why)";
  if (ranks::greatest(gan::has_weak_referee(fitness) ? 1 : 0) > 0)
    return "The referee is too weak to vouch for the generator's images";
  if (!unfit.empty())
    job_.note(
        fmt::format("The generator is not fit for use for {}, so it draws only the others. "
                    "`faultline score` says why.",
                    listed_classes(names)));
  return {};
}

gan::Generator SearchGenerator::for_fit_classes(const gan::Generator& generator) const {
  std::vector<int> classes = generator.classes();
  for (const int label : unfit_classes_.value_or(std::vector<int>())) std::erase(classes, label);
  return classes.empty() ? generator : generator.only(std::move(classes));
}

std::string SearchGenerator::take_file(const SearchPlan& plan) {
  file_ = std::make_unique<gan::GeneratorFile>(*setup_.file());
  if (!plan.method->needs_generator() || job_.stop_requested()) return "";
  std::optional<std::string> doubt = find_unfit_classes();
  const ModelInfo& best =
      *std::ranges::max_element(testbed_.measurement().models, {}, &ModelInfo::accuracy);
  if (!doubt)
    doubt = gan::generator_weakness(for_fit_classes(file_->plain_generator(path_)),
                                    testbed_.inputs().models, best.accuracy.value_or(0));
  return ranks::gather(doubt.value_or(""))[0];
}

void SearchGenerator::tune(const SearchPlan& plan, const OutputOptions& output, double elapsed) {
  if (targets_ && plan.may_tune() && !job_.stop_requested()) {
    const std::optional<Budget> budget =
        plan.tuning_budget(elapsed, testbed_.runner().time_one_query());
    if (ranks::greatest(budget ? 0 : 1) > 0 || !budget) {
      job_.note("With more --time, the generator could first be tuned for the models.");
    } else {
      const Stopwatch clock;
      gan::TuneOptions options = plan.tuning;
      options.budget = *budget;
      job_.note(tuning_sentence(*targets_) + " --black-box turns that off.");
      path_ = RunFolder{output.path}.generator();
      const data::ImageSource& real = testbed_.referee().training.images;
      tune_and_save(*file_, real.select(data::all_rows(real.count())), *targets_, options, path_,
                    Resuming(output), job_);
      tuning_seconds_ = clock.seconds();
      if (file_->tuning && file_->tuning->curves.rows() > 0)
        gradient_passes_ =
            std::llround(file_->tuning->curves.col(0).maxCoeff()) * options.acgan.batch;
    }
  }
  generator_ = for_fit_classes(file_->require_generator(path_));
  if (file_->tuning && tuning_seconds_ == 0)
    job_.note(fmt::format("The generator's tuning was for {}.",
                          fmt::join(file_->tuning->target_names, " and ")));
}

void SearchGenerator::describe(RunResult& result) const {
  if (!file_) return;
  GeneratorInfo& info = result.generator;
  // A training that was stopped early may have written nothing.
  if (exists(path_)) static_cast<FileHash&>(info) = oracle::file_hash(path_);
  gan::describe(*file_, info);
  info.unfit_classes = unfit_classes_;
  result.training_seconds += setup_.training_seconds();
  result.tuning_seconds += tuning_seconds_;
  result.gradient_passes += gradient_passes_;
}

}  // namespace faultline
