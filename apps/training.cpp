#include "apps/training.hpp"

#include "apps/inputs.hpp"
#include "data/formats/picture.hpp"

namespace faultline::apps {
namespace {

Json fidelity_json(const gan::Fidelity& fidelity) {
  return {{"label_kept", fidelity.label_kept},
          {"precision", fidelity.precision},
          {"recall", fidelity.recall}};
}

}  // namespace

Options training_options() {
  return {{"augment", "", "Show the discriminator real images augmented as in DiffGAN."},
          {"latent", "N", "Size of the latent vector (32)."},
          {"width", "N", "Channels of the generator's coarsest image (64)."},
          {"size", "N", "Scale larger images down to this longest side (64)."},
          {"batch", "N", "Images per step (64)."},
          {"learning-rate", "R", "The generator's; the discriminator's is twice that (0.001)."},
          {"class-weight", "W", "Weight of the class head in the generator's loss (0.05)."},
          {"variety-weight", "W", "Weight of the term that keeps rare styles (5)."},
          {"warm-up", "SHARE", "Share of the training spent as a VAE's decoder (0.15)."},
          {"checkpoint", "TIME", "How often to save the file and its grid of samples (60s)."},
          precision_option()};
}

gan::TrainOptions read_training_options(const Arguments& arguments) {
  gan::TrainOptions options{.seed = seed_of(arguments)};
  options.latent = arguments.size("latent", options.latent, 2, 1024);
  options.width = arguments.size("width", options.width, 8, 1024);
  options.longest_side = arguments.size("size", options.longest_side, 4, 256);
  options.variety_weight = static_cast<float>(
      arguments.number("variety-weight", 0, 1000).value_or(options.variety_weight));
  gan::AcganOptions& acgan = options.acgan;
  acgan.augment = arguments.flag("augment");
  acgan.batch = arguments.size("batch", acgan.batch, 2, 4096);
  acgan.generator_rate =
      arguments.number("learning-rate", 1e-7, 0.1).value_or(acgan.generator_rate);
  acgan.discriminator_rate = 2 * acgan.generator_rate;
  acgan.class_weight = arguments.number("class-weight", 0, 1000).value_or(acgan.class_weight);
  acgan.warm_up = arguments.number("warm-up", 0, 1).value_or(acgan.warm_up);
  acgan.checkpoint_seconds = arguments.seconds("checkpoint").value_or(acgan.checkpoint_seconds);
  acgan.reduced_precision = reduced_precision(arguments);
  return options;
}

Path grid_path(const Path& generator) { return Path(generator).replace_extension(".samples.png"); }

gan::GeneratorFile train_and_save(const data::Dataset& dataset, const gan::TrainOptions& options,
                                  const Path& path, Console& console) {
  const bool replaces = std::filesystem::exists(path);
  const auto save = [&](const gan::GeneratorFile& file) {
    // A referee alone is worth keeping, but not in place of an older file's generator.
    const bool incomplete = !file.generator && (!options.referee_only || console.stop_requested());
    if (incomplete && replaces) return;
    gan::save_generator_file(file, path);
    if (!file.generator) return;
    const std::size_t count = std::min<std::size_t>(20 * file.generator->classes().size(), 1000);
    data::write_file(grid_path(path), data::encode_png(gan::sample_grid(
                                          *file.generator, count, data::Random(options.seed))));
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
  return file;
}

Json referee_json(const oracle::Referee& referee) {
  const oracle::Calibration& calibration = referee.calibration;
  return {{"held_out_images", calibration.images},
          {"accuracy", calibration.accuracy},
          {"accepted", calibration.accepted},
          {"accepted_accuracy", calibration.accepted_accuracy},
          {"least_confidence", calibration.confidence},
          {"copy_radius", referee.likeness.radius()}};
}

Json quality_json(const gan::GeneratorFile& file) {
  if (file.quality.classes.empty()) return nullptr;
  Json quality = fidelity_json(file.quality.samples);
  quality["real"] = fidelity_json(file.quality.real);
  for (const gan::ClassQuality& entry : file.quality.classes) {
    Json row{{"name", file.class_names.at(entry.label)},
             {"training_images", entry.training_images},
             {"variety", entry.variety}};
    row.update(fidelity_json(entry.samples));
    quality["classes"].push_back(row);
  }
  return quality;
}

}  // namespace faultline::apps
