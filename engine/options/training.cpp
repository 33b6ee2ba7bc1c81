#include "engine/options/training.hpp"

#include "oracle/graph/runtime.hpp"

namespace faultline {

namespace {

void apply(const TrainingOptions& training, const OutputOptions& output, gan::AcganOptions& acgan) {
  acgan.augment = training.augment;
  acgan.batch = training.batch.value_or((oracle::is_on_gpu() ? 4 : 1) * acgan.batch);
  acgan.discriminator_rate *= training.learning_rate / acgan.generator_rate;
  acgan.generator_rate = training.learning_rate;
  acgan.class_weight = training.class_weight;
  acgan.warm_up = training.warm_up;
  acgan.checkpoint_seconds = output.checkpoint;
  acgan.reduced_precision = reduced_precision(training.precision);
}

}  // namespace

gan::TrainOptions gan_training(const TrainingOptions& training, const OutputOptions& output,
                               std::int64_t seed) {
  gan::TrainOptions options{.budget = training.budget,
                            .latent = training.latent,
                            .width = training.width,
                            .judge_width = training.judge_width,
                            .mirror = training.mirror,
                            .longest_side = training.size,
                            .variety_weight = static_cast<float>(training.variety_weight),
                            .feature_weight = training.feature_weight,
                            .seed = static_cast<std::uint64_t>(seed)};
  apply(training, output, options.acgan);
  return options;
}

gan::TuneOptions gan_tuning(const TuningOptions& tuning, const TrainingOptions& training,
                            const OutputOptions& output, std::int64_t seed) {
  gan::TuneOptions options{.budget = tuning.budget,
                           .error_weight = tuning.error_weight,
                           .disagreement_weight = tuning.disagreement_weight,
                           .neuron_weight = tuning.neuron_weight,
                           .label_weight = tuning.label_weight,
                           .novelty_weight = tuning.room_weight,
                           .shade_weight = tuning.shade_weight,
                           .variety_weight = training.variety_weight,
                           .feature_weight = training.feature_weight,
                           .paper_loss = tuning.loss == "paper",
                           .monitors_collapse = !tuning.no_watch,
                           .seed = static_cast<std::uint64_t>(seed)};
  apply(training, output, options.acgan);
  return options;
}

gan::EditorOptions gan_editing(const TrainingOptions& training, std::int64_t seed) {
  return {.rate_factor = training.learning_rate / TrainingOptions().learning_rate,
          .reduced_precision = reduced_precision(training.precision),
          .seed = static_cast<std::uint64_t>(seed)};
}

bool reduced_precision(const std::string& precision) {
  return precision == "auto" ? oracle::has_fast_bfloat16() : precision == "bfloat16";
}

}  // namespace faultline
