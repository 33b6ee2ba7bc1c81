#include <fmt/format.h>

#include "apps/cli/command.hpp"
#include "apps/figures/generator.hpp"
#include "apps/options/generator_checks.hpp"
#include "apps/options/outputs.hpp"
#include "apps/options/training.hpp"
#include "apps/runs/training_run.hpp"
#include "data/error.hpp"
#include "data/lock.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"
#include "gan/upgrade.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

constexpr double kTuningShare = 0.3;

std::string quality_table(const gan::GeneratorFile& file) {
  const gan::Quality& quality = file.drawn_quality();
  if (quality.classes.empty()) return "";
  Table rows{{"class", "images", "label kept", "precision", "recall", "variety"}};
  const auto add = [&](const std::string& name, const std::string& images,
                       const gan::Fidelity& fidelity, const std::string& variety) {
    rows.push_back({name, images, fmt::format("{:.3f}", fidelity.label_kept),
                    fmt::format("{:.3f}", fidelity.precision),
                    fmt::format("{:.3f}", fidelity.recall), variety});
  };
  for (const gan::ClassQuality& entry : quality.classes) {
    add(file.class_names.at(entry.label), data::with_commas(entry.training_images), entry.samples,
        fmt::format("{:.2f}", entry.variety));
  }
  add("all samples", "", quality.samples, "");
  add("real images", "", quality.real, "");
  return "Samples against held-out real images, as the referee sees them:\n" + table(rows) +
         fmt::format("Fréchet distance: {:.3g}, and {:.3g} for as many real images.\n",
                     quality.frechet.value_or(0), quality.real_frechet.value_or(0));
}

std::string curves_table(const gan::GeneratorFile& file) {
  if (!file.tuning || file.tuning->curves.rows() == 0) return "";
  Table rows{file.tuning->curve_names};
  for (const auto values : file.tuning->curves.rowwise()) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const float value : values)
      row.push_back(fmt::format("{:.{}f}", value, row.empty() ? 0 : 2));
  }
  return "Health, and each loss before it is weighted, while tuning:\n" + table(rows) + "\n";
}

/// How many plain samples each target gets wrong, before and after tuning.
Json targets_json(const gan::GeneratorFile& file, const std::vector<oracle::Model>& models) {
  Json targets = Json::array();
  if (!file.tuning) return targets;
  for (const oracle::Model& model : models) {
    const auto wrong = [&](const gan::Generator& generator) {
      data::Random random(0);
      const data::ImageSet samples = generator.sample(500, random);
      return 1 - oracle::accuracy(model.log_probabilities(samples.images), samples.labels);
    };
    targets.push_back({{"name", model.title},
                       {"wrong_before", wrong(file.plain_generator(""))},
                       {"wrong_after", wrong(file.tuning->generator)}});
  }
  return targets;
}

std::vector<oracle::Card> target_cards(const Arguments& arguments) {
  std::vector<oracle::Card> cards;
  for (const std::string& path : arguments.texts("target")) cards.push_back(oracle::card_for(path));
  if (cards.size() > 2)
    throw InputError("--target", "it is given more than twice", "Give one model, or two.");
  return cards;
}

/// Gives the tuning what its own options leave open of the command's budget: all of it, or a share
/// when a generator is trained first.
void share_budget(data::Budget& training, data::Budget& tuning, double share) {
  if (training.count && !tuning.count && !tuning.seconds)
    tuning.count = std::ceil(share * static_cast<double>(*training.count));
  if (!training.seconds) return;
  tuning.seconds = std::min(*training.seconds, tuning.seconds.value_or(share * *training.seconds));
  training.seconds = std::max(*training.seconds / 4, *training.seconds - *tuning.seconds);
}

gan::GeneratorFile trained(const Arguments& arguments, const Path& path, Inputs& inputs,
                           gan::TrainOptions options, Console& console) {
  auto& [dataset, models] = inputs;
  const Resuming resuming(arguments);
  std::optional<gan::GeneratorFile> given;
  if (arguments.has("from")) {
    given = gan::load_generator_file(arguments.path("from"));
    if (!models.empty()) std::ignore = given->plain_generator(arguments.path("from"));
    if (models.empty() && !given->referee.holds_images)
      throw InputError("--from", "it is up to date, and there is no model to tune it for",
                       "Add --target MODEL.");
    match_to_data(*given, arguments.path("from"), dataset, console);
    gan::forget_images(*given, dataset);
  }
  if (models.empty() && !given) return train_and_save(dataset, options, path, resuming, console);
  if (models.empty() && given) {
    save_with_grid(*given, path, options.seed);
    return std::move(*given);
  }
  gan::require_trainable(dataset);
  const data::ImageShape shape =
      given ? given->shape : data::fitted(dataset.shape(), options.longest_side);
  const gan::Targets targets = require_targets(models, shape);
  gan::TuneOptions tuning = read_tuning_options(arguments);
  share_budget(options.budget, tuning.budget, given ? 1 : kTuningShare);
  gan::GeneratorFile file =
      given ? std::move(*given) : train_and_save(dataset, options, path, resuming, console);
  if (!console.stop_requested()) {
    console.say(tuning_sentence(targets));
    tune_and_save(file,
                  {data::converted(dataset.training().images, shape), dataset.training().labels},
                  targets, tuning, path, resuming, console);
  }
  return file;
}

Exit run_train(const Arguments& arguments, Console& console) {
  const data::Stopwatch clock;
  gan::TrainOptions options = read_training_options(arguments);
  options.budget = {arguments.count("steps"), arguments.seconds("time")};
  const data::Lock lock(arguments.path("output"), data::Lock::Kind::file);
  const Path path = output_file(arguments, {".h5", ".hdf5"});
  claim_generator(path, arguments);
  Inputs inputs = load_inputs(arguments, console, target_cards(arguments));
  if (options.budget.seconds)
    *options.budget.seconds =
        std::max(*options.budget.seconds / 2, 0.995 * *options.budget.seconds - clock.seconds());
  const gan::GeneratorFile file = trained(arguments, path, inputs, options, console);

  if (file.shape != inputs.dataset.shape()) {
    console.note(fmt::format("The images were scaled from {} to {}.",
                             inputs.dataset.shape().describe(), file.shape.describe()));
  }
  if (console.stop_requested() && file.generator)
    console.warn("Training was interrupted; the generator is as it stood. --resume goes on.");
  for (const std::string& warning : file.warnings()) console.warn(warning);
  const Json targets = targets_json(file, inputs.models);
  std::string text = curves_table(file) + quality_table(file);
  for (const Json& target : targets) {
    text += fmt::format("{} misses the asked class on {} of samples, against {} before tuning.\n",
                        target["name"].get<std::string>(), percent(target["wrong_after"], 1),
                        percent(target["wrong_before"], 1));
  }
  const oracle::Calibration& referee = file.referee.calibration;
  console.result(
      text +
          fmt::format("The referee labels {} of {} held-out images rightly. It accepts "
                      "{}, and is right on {} of those.\n",
                      percent(referee.accuracy), data::with_commas(referee.images),
                      percent(referee.accepted, 1), percent(referee.accepted_accuracy)) +
          (file.generator ? fmt::format("Wrote {} and {} in {}.\n", path.native(),
                                        grid_path(path).native(), duration(clock.seconds()))
                          : ""),
      {{"output", path},
       {"steps", file.steps},
       {"seconds", clock.seconds()},
       {"interrupted", console.stop_requested()},
       {"referee", referee_json(file.referee)},
       {"quality", quality_json(file)},
       {"tuning", tuning_json(file)},
       {"targets", targets},
       {"warnings", console.warnings()}});
  return console.stop_requested() ? kInterrupted : kDone;
}

}  // namespace

Command train_command() {
  return {
      "train",
      "--data D [--from gen.h5] [--target MODEL [--target OTHER]] -o gen.h5",
      "Train a generator and its referee, or tune one for models.",
      0,
      0,
      joined(
          {data_options(),
           output_options("gen.h5", "The generator file."),
           {{"time", "TIME", "Budget for all of it, such as 5m."},
            {"steps", "N", "Budget in generator steps; repeatable (1,500 to 6,000, by data size)."},
            {"target", "MODEL",
             "Tune for this model's faults; given twice, for two models' disagreement.", true},
            {"from", "gen.h5",
             "Only tune this generator, with the whole budget (900 steps). Without --target, take "
             "the training images out of an early one."},
            {"tune-time", "TIME", "Without --from: the tuning's part of --time (30%)."},
            {"tune-steps", "N", "Without --from: its steps (30% of --steps, or 900)."},
            resume_option(),
            alone_option()},
           training_options(),
           tuning_options()}),
      run_train,
      {"--data images --time 5m -o gen.h5", "--data photos --config photos64 -o gen.h5",
       "--data images --from gen.h5 --target model.onnx -o tuned.h5"}};
}

}  // namespace faultline::apps
