#include "engine/runs/training_run.hpp"

#include <fmt/ranges.h>

#include "core/ranks.hpp"
#include "data/formats/picture.hpp"
#include "data/transforms.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/runs/editor_run.hpp"

namespace faultline {
namespace {

/// A hash of the images and of the options that give a loss or a network its form. Budgets may
/// change between attempts.
template <class... More>
std::string recipe_of(const data::ImageSet& real, const gan::AcganOptions& options,
                      const More&... more) {
  return sha256_of_text(fmt::format(
      "{}", std::tuple(identity_of(real), options.batch, options.generator_rate,
                       options.class_weight, options.warm_up, options.augment, more...)));
}

Path progress_path(const Path& generator) {
  return Path(generator).replace_extension(".progress.png");
}

/// The file at `path`, when resuming finds it there without a journal.
std::optional<gan::GeneratorFile> left_at(const Path& path, const Path& journal,
                                          const Resuming& resuming) {
  if (!resuming.is_asked || resuming.finds(journal) || !std::filesystem::exists(path)) return {};
  return gan::load_generator_file(path);
}

/// The ranks' batch statistics differ, so all go on with what the first has saved.
void conclude(gan::GeneratorFile& file, const Path& path, const data::Journal& journal,
              const Job& job) {
  const bool is_whole = !job.stop_requested();
  if (is_whole) journal.discard();
  ranks::wait_for_all();
  if (is_whole && !ranks::is_first()) file = gan::load_generator_file(path);
}

}  // namespace

Path grid_path(const Path& generator) { return Path(generator).replace_extension(".samples.png"); }

void save_grid(const gan::Generator& generator, const Path& path, std::uint64_t seed) {
  const std::size_t count = std::min<std::size_t>(20 * generator.classes().size(), 1000);
  write_file(path, data::encode_png(gan::sample_grid(generator, count, Random(seed))));
}

void save_with_grid(const gan::GeneratorFile& file, const Path& path, std::uint64_t seed) {
  if (!ranks::is_first()) return;
  gan::save_generator_file(file, path);
  if (file.generator) save_grid(file.require_generator(path), grid_path(path), seed);
  const auto& [figures, samples] = file.history;
  if (figures.rows() > 0)
    write_file(progress_path(path),
               data::encode_png(data::grid_of(data::from_planar(samples, file.shape),
                                              static_cast<int>(samples.rows() / figures.rows()))));
}

void claim_generator(const Path& path, const Outputs& outputs) {
  for (const Path& file :
       {path, journal_path(path, "training"), journal_path(path, "tuning"), editor_journal(path)})
    outputs.claim(file);
  for (const Path& picture : {grid_path(path), progress_path(path)}) outputs.claim(picture, path);
}

gan::GeneratorFile train_and_save(const data::Dataset& dataset, gan::TrainOptions options,
                                  const Path& path, const Resuming& resuming, Job& job,
                                  std::optional<gan::GeneratorFile> start) {
  const Path journal = journal_path(path, "training");
  std::string recipe =
      recipe_of(dataset.training(), options.acgan, options.seed,
                options.latent.value_or(gan::usual_latent(dataset.shape())),
                options.width.value_or(gan::kUsualWidth), options.judge_width, options.mirror,
                options.longest_side, options.variety_weight, options.feature_weight);
  if (start) recipe = sha256_of_text(recipe + start->referee.judge.onnx());
  const std::int64_t first_step = start ? start->steps : 0;
  Budget& budget = options.budget;
  if (auto earlier = left_at(path, journal, resuming)) {
    if (earlier->recipe != recipe) {
      resuming.give_up(path, "the data or the options have changed");
    } else if (job.command() == "train" && !earlier->quality.classes.empty() && !budget.seconds &&
               budget.count > earlier->steps - first_step) {
      start = std::move(earlier);
    } else if (options.referee_only || !earlier->quality.classes.empty()) {
      job.say(fmt::format("{0} is trained already. `train --from {0}` trains it further.",
                          path.native()));
      return std::move(*earlier);
    } else {
      resuming.give_up(path,
                       "it is unfinished, and " + journal.filename().native() + " is missing");
    }
  }
  options.acgan.journal = resuming.open(journal, recipe, job);
  if (const auto steps = options.acgan.journal.number("earlier steps")) {
    if (!start) start = gan::load_generator_file(path);
    start->steps = std::llround(*steps);
  }
  if (start && start->generator) {
    options.acgan.journal.put("earlier steps", static_cast<double>(start->steps));
    if (budget.count) *budget.count -= start->steps - first_step;
    if (start->tuning) job.note("The tuning is left out, since the generator under it changes.");
  }
  if (ranks::is_first()) std::filesystem::remove(journal_path(path, "tuning"));
  const bool replaces = std::filesystem::exists(path);
  const auto save = [&](gan::GeneratorFile file) {
    file.recipe = recipe;
    // A referee alone is worth keeping, but not in place of an older file's generator.
    const bool incomplete = !file.generator && (!options.referee_only || job.stop_requested());
    if (!incomplete || !replaces) save_with_grid(file, path, options.seed);
  };
  job.enable_graceful_stop();
  gan::GeneratorFile file = gan::train(dataset, options, job, save, start ? &*start : nullptr);
  file.recipe = recipe;
  save(file);
  if (!file.generator && job.stop_requested()) {
    job.warn(replaces
                 ? "Training was interrupted before the generator began, so the older file stays."
                 : "Training was interrupted before the generator began; only the referee, as it "
                   "stood, was kept.");
  }
  conclude(file, path, options.acgan.journal, job);
  return file;
}

std::optional<gan::TargetModels> targets_of(const std::vector<oracle::Model>& models,
                                            data::ImageShape shape) {
  gan::TargetModels targets;
  for (const oracle::Model& model : models) {
    try {
      targets.graphs.push_back(model.graph(shape));
      targets.names.push_back(model.title);
    } catch (const oracle::GraphError&) {
      targets.goal = gan::Goal::border;
    }
  }
  if (targets.graphs.size() == 2) targets.goal = gan::Goal::disagreement;
  if (targets.graphs.empty()) return {};
  return targets;
}

gan::TargetModels require_targets(const std::vector<oracle::Model>& models,
                                  data::ImageShape shape) {
  if (auto targets = targets_of(models, shape)) return std::move(*targets);
  return {
      .graphs = {oracle::require_graph(models.at(0), shape, "no generator can be tuned for it")}};
}

std::string tuning_sentence(const gan::TargetModels& targets) {
  const std::string& first = targets.names.front();
  switch (targets.goal) {
    case gan::Goal::faults:
      return fmt::format("The generator is tuned for the faults of {}.", first);
    case gan::Goal::disagreement:
      return fmt::format("The generator is tuned for images on which {} and {} disagree.", first,
                         targets.names.back());
    default:
      return fmt::format(
          "Only {} gives gradients, so the generator is tuned for images on which it is undecided.",
          first);
  }
}

void tune_and_save(gan::GeneratorFile& file, const data::ImageSet& real,
                   const gan::TargetModels& targets, gan::TuneOptions options, const Path& path,
                   const Resuming& resuming, Job& job) {
  const Path journal = journal_path(path, "tuning");
  const std::string plain = sha256_of_text(file.plain_generator(path).onnx());
  const std::string recipe = recipe_of(
      real, options.acgan, options.seed, plain, targets.fingerprint(), options.error_weight,
      options.disagreement_weight, options.neuron_weight.value_or(-1), options.label_weight,
      options.novelty_weight, options.shade_weight, options.variety_weight, options.feature_weight,
      options.paper_loss);
  if (auto earlier = left_at(path, journal, resuming)) {
    if (!earlier->generator || sha256_of_text(earlier->generator->onnx()) != plain) {
      resuming.give_up(path, "it holds another generator");
    } else if (earlier->tuning && earlier->tuning->recipe == recipe &&
               !earlier->tuning->fingerprint.empty()) {
      job.say(fmt::format("{} is tuned already.", path.native()));
      file = std::move(*earlier);
      return;
    } else if (earlier->tuning && earlier->tuning->steps > 0) {
      resuming.give_up(path, "it holds another tuning");
    }
  }
  options.acgan.journal = resuming.open(journal, recipe, job);
  const auto save = [&](const gan::Tuning& tuning) {
    file.tuning = tuning;
    file.tuning->recipe = recipe;
    save_with_grid(file, path, options.seed);
  };
  job.enable_graceful_stop();
  save(gan::tune(file, real, targets, options, job, save));
  conclude(file, path, options.acgan.journal, job);
}

}  // namespace faultline
