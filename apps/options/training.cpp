#include "apps/options/training.hpp"

#include <fmt/ranges.h>

#include "apps/cli/launch.hpp"
#include "apps/options/generator_checks.hpp"
#include "apps/options/inputs.hpp"
#include "data/formats/picture.hpp"
#include "data/ranks.hpp"

namespace faultline::apps {
namespace {

Json fidelity_json(const gan::Fidelity& fidelity) {
  return {{"label_kept", fidelity.label_kept},
          {"precision", fidelity.precision},
          {"recall", fidelity.recall}};
}

void read_acgan_options(const Arguments& arguments, gan::AcganOptions& acgan) {
  acgan.augment = arguments.flag("augment");
  acgan.batch = arguments.size("batch", acgan.batch, 2, 4096);
  if (const auto rate = arguments.number("learning-rate", 1e-7, 0.1)) {
    acgan.discriminator_rate *= *rate / acgan.generator_rate;
    acgan.generator_rate = *rate;
  }
  acgan.class_weight = arguments.number("class-weight", 0, 1000).value_or(acgan.class_weight);
  acgan.warm_up = arguments.number("warm-up", 0, 1).value_or(acgan.warm_up);
  acgan.checkpoint_seconds = arguments.seconds("checkpoint").value_or(acgan.checkpoint_seconds);
  acgan.reduced_precision = reduced_precision(arguments);
}

void save_with_grid(const gan::GeneratorFile& file, const Path& path, std::uint64_t seed) {
  if (!data::ranks::is_first()) return;
  gan::save_generator_file(file, path);
  if (file.generator) save_grid(file.require_generator(path), grid_path(path), seed);
}

/// The options that give a loss or a network its form. Budgets may change between sittings.
std::string identity_of(const gan::AcganOptions& options, std::uint64_t seed) {
  return fmt::format("{} {} {} {} {} {}", seed, options.batch, options.generator_rate,
                     options.class_weight, options.warm_up, options.augment);
}

/// The file at `path`, when resuming finds it there without a journal.
std::optional<gan::GeneratorFile> left_at(const Path& path, const Path& journal,
                                          const Resuming& resuming) {
  if (!resuming.is_asked || resuming.finds(journal) || !std::filesystem::exists(path)) return {};
  return gan::load_generator_file(path);
}

/// The ranks' batch statistics differ, so all go on with what the first has saved.
void conclude(gan::GeneratorFile& file, const Path& path, const data::Journal& journal,
              const Console& console) {
  const bool is_whole = !console.stop_requested();
  if (is_whole) journal.discard();
  data::ranks::wait_for_all();
  if (is_whole && !data::ranks::is_first()) file = gan::load_generator_file(path);
}

}  // namespace

Options training_options() {
  return {{"augment", "", "Show the discriminator real images augmented as in DiffGAN."},
          {"latent", "N", "Size of the latent vector (32)."},
          {"width", "N", "Channels of the generator's coarsest image (64)."},
          {"judge-width", "N", "Channels of the first layers of the referee's judge (32)."},
          {"mirror", "", "Train on mirror images too. Not for digits or letters."},
          {"size", "N", "Scale larger images down to this longest side (64)."},
          {"batch", "N", "Images per step (64)."},
          {"learning-rate", "R", "The generator's (0.001); the discriminator's follows it."},
          {"class-weight", "W", "Weight of the class head in the generator's loss (0.05)."},
          {"variety-weight", "W", "Weight of the term that keeps rare styles (5)."},
          {"warm-up", "SHARE", "Share of the training spent as a VAE's decoder (0.15)."},
          {"checkpoint", "TIME",
           "How often to save a usable generator and its grid (60s), and, if less than 15s, all "
           "progress."},
          precision_option()};
}

Options tuning_options() {
  return {
      {"error-weight", "W", "In tuning: weight of making a model wrong (1.5)."},
      {"disagreement-weight", "W", "In tuning: of keeping the other model right (1.5)."},
      {"neuron-weight", "W", "In tuning: of making a given neuron fire (5; 0 for a pair)."},
      {"label-weight", "W", "In tuning: of keeping the label (1.5)."},
      {"room-weight", "W", "In tuning: of avoiding near copies and remote images (25)."},
      {"shade-weight", "W", "In tuning: of drawing no haze (2)."},
      {"loss", "NAME", "In tuning: bounded, or paper for FuzzGAN's own terms (bounded)."},
      {"no-watch", "", "In tuning: go on even when labels, realism or variety are being lost."}};
}

gan::TrainOptions read_training_options(const Arguments& arguments) {
  gan::TrainOptions options{.seed = seed_of(arguments)};
  options.latent = arguments.size("latent", options.latent, 2, 1024);
  options.width = arguments.size("width", options.width, 8, 1024);
  options.judge_width = arguments.size("judge-width", options.judge_width, 8, 512);
  options.mirror = arguments.flag("mirror");
  options.longest_side = arguments.size("size", options.longest_side, 4, 256);
  options.variety_weight = static_cast<float>(
      arguments.number("variety-weight", 0, 1000).value_or(options.variety_weight));
  read_acgan_options(arguments, options.acgan);
  return options;
}

gan::TuneOptions read_tuning_options(const Arguments& arguments) {
  gan::TuneOptions options{
      .budget = {arguments.count("tune-steps"), arguments.seconds("tune-time")},
      .paper_loss = arguments.choice("loss", {"bounded", "paper"}) == "paper",
      .watch = !arguments.flag("no-watch"),
      .seed = seed_of(arguments)};
  for (const auto& [name, weight] : {std::pair("error-weight", &options.error_weight),
                                     {"disagreement-weight", &options.disagreement_weight},

                                     {"label-weight", &options.label_weight},
                                     {"shade-weight", &options.shade_weight},
                                     {"room-weight", &options.room_weight},
                                     {"variety-weight", &options.variety_weight}}) {
    *weight = arguments.number(name, 0, 1000).value_or(*weight);
  }
  options.neuron_weight = arguments.number("neuron-weight", 0, 1000);
  read_acgan_options(arguments, options.acgan);
  return options;
}

Path grid_path(const Path& generator) { return Path(generator).replace_extension(".samples.png"); }

void save_grid(const gan::Generator& generator, const Path& path, std::uint64_t seed) {
  const std::size_t count = std::min<std::size_t>(20 * generator.classes().size(), 1000);
  data::write_file(path, data::encode_png(gan::sample_grid(generator, count, data::Random(seed))));
}

gan::GeneratorFile train_and_save(const data::Dataset& dataset, gan::TrainOptions options,
                                  const Path& path, const Resuming& resuming, Console& console) {
  const Path journal = journal_path(path, "training");
  if (auto earlier = left_at(path, journal, resuming)) {
    const auto misfit = misfit_of(*earlier, dataset);
    if (!misfit && (options.referee_only || !earlier->quality.classes.empty())) {
      console.say(fmt::format("{} is trained already.", path.native()));
      return std::move(*earlier);
    }
    resuming.give_up(path, misfit.value_or("it is unfinished, and " + journal.filename().native() +
                                           " is missing"));
  }
  options.acgan.journal =
      resuming.open(journal,
                    fmt::format("{} {} {} {} {} {} {} {}", apps::identity_of(dataset.training()),
                                identity_of(options.acgan, options.seed), options.latent,
                                options.width, options.judge_width, options.mirror,
                                options.longest_side, options.variety_weight),
                    console);
  if (data::ranks::is_first()) std::filesystem::remove(journal_path(path, "tuning"));
  const bool replaces = std::filesystem::exists(path);
  const auto save = [&](const gan::GeneratorFile& file) {
    // A referee alone is worth keeping, but not in place of an older file's generator.
    const bool incomplete = !file.generator && (!options.referee_only || console.stop_requested());
    if (!incomplete || !replaces) save_with_grid(file, path, options.seed);
  };
  catch_interrupts();
  gan::GeneratorFile file = gan::train(dataset, options, console, save);
  save(file);
  if (!file.generator && console.stop_requested()) {
    console.warn(
        replaces ? "Training was interrupted before the generator began, so the older file stays."
                 : "Training was interrupted before the generator began; only the referee, as it "
                   "stood, was kept.");
  }
  conclude(file, path, options.acgan.journal, console);
  return file;
}

std::optional<gan::Targets> targets_of(const std::vector<oracle::Model>& models,
                                       data::ImageShape shape) {
  gan::Targets targets;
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

gan::Targets require_targets(const std::vector<oracle::Model>& models, data::ImageShape shape) {
  if (auto targets = targets_of(models, shape)) return std::move(*targets);
  return {.graphs = {require_graph(models.at(0), shape, "no generator can be tuned for it")}};
}

std::string tuning_sentence(const gan::Targets& targets) {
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
                   const gan::Targets& targets, gan::TuneOptions options, const Path& path,
                   const Resuming& resuming, Console& console) {
  const Path journal = journal_path(path, "tuning");
  const std::string plain = data::sha256_of_text(file.plain_generator(path).onnx());
  if (auto earlier = left_at(path, journal, resuming)) {
    if (!earlier->generator || data::sha256_of_text(earlier->generator->onnx()) != plain) {
      resuming.give_up(path, "it holds another generator");
    } else if (earlier->tuning && earlier->tuning->fingerprint == targets.fingerprint()) {
      console.say(fmt::format("{} is tuned already.", path.native()));
      file = std::move(*earlier);
      return;
    } else if (earlier->tuning && earlier->tuning->steps > 0) {
      resuming.give_up(path, "it holds another tuning");
    }
  }
  options.acgan.journal = resuming.open(
      journal,
      fmt::format(
          "{} {} {} {} {} {}", apps::identity_of(real), identity_of(options.acgan, options.seed),
          plain, targets.fingerprint(),
          fmt::join(std::array{options.error_weight, options.disagreement_weight,
                               options.neuron_weight.value_or(-1), options.label_weight,
                               options.room_weight, options.shade_weight, options.variety_weight},
                    " "),
          options.paper_loss),
      console);
  const auto save = [&](const gan::Tuning& tuning) {
    file.tuning = tuning;
    save_with_grid(file, path, options.seed);
  };
  catch_interrupts();
  save(gan::tune(file, real, targets, options, console, save));
  conclude(file, path, options.acgan.journal, console);
}

Json tuning_json(const gan::GeneratorFile& file) {
  if (!file.tuning) return nullptr;
  const gan::Tuning& tuning = *file.tuning;
  Json curves = Json::object();
  for (Index column = 0; tuning.curves.rows() > 0 && column < tuning.curves.cols(); ++column) {
    const auto values = tuning.curves.col(column);
    curves[tuning.curve_names[column]] = std::vector<float>(values.begin(), values.end());
  }
  return {{"goal", gan::kGoalNames.at(static_cast<std::size_t>(tuning.goal))},
          {"targets", tuning.target_names},
          {"steps", tuning.steps},
          {"back_offs", tuning.back_offs},
          {"curves", curves}};
}

Json referee_json(const oracle::Referee& referee) {
  const oracle::Calibration& calibration = referee.calibration;
  return {{"held_out_images", calibration.images},
          {"accuracy", calibration.accuracy},
          {"accepted", calibration.accepted},
          {"accepted_accuracy", calibration.accepted_accuracy},
          {"least_confidence", calibration.confidence},
          {"strictness", referee.strictness},
          {"model", referee.labeller ? Json(referee.labeller->name()) : Json()},
          {"copy_radius", referee.likeness.radius()}};
}

Json quality_json(const gan::GeneratorFile& file) {
  const gan::Quality& drawn = file.drawn_quality();
  if (drawn.classes.empty()) return nullptr;
  Json quality = fidelity_json(drawn.samples);
  quality["real"] = fidelity_json(drawn.real);
  if (drawn.frechet) quality["frechet"] = *drawn.frechet;
  if (drawn.real_frechet) quality["real"]["frechet"] = *drawn.real_frechet;
  for (const gan::ClassQuality& entry : drawn.classes) {
    Json row{{"name", file.class_names.at(entry.label)},
             {"training_images", entry.training_images},
             {"variety", entry.variety}};
    row.update(fidelity_json(entry.samples));
    quality["classes"].push_back(row);
  }
  return quality;
}

}  // namespace faultline::apps
