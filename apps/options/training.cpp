#include "apps/options/training.hpp"

#include "apps/options/fitting.hpp"
#include "apps/options/inputs.hpp"

namespace faultline::apps {
namespace {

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

}  // namespace faultline::apps
