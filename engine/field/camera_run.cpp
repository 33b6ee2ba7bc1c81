#include "engine/field/camera_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/files.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "data/transforms.hpp"
#include "engine/options/training.hpp"
#include "engine/report/field_words.hpp"
#include "gan/camera_learning.hpp"
#include "gan/generator_file.hpp"
#include "oracle/importers/hub.hpp"
#include "oracle/models/card.hpp"

namespace faultline {
namespace {

constexpr std::size_t kGridPictures = 12;
constexpr int kGridColumns = 6;

oracle::Card backbone_card(const std::string& name, Job& job) {
  const bool is_complete = std::filesystem::exists(name) || oracle::is_hub_name(name);
  try {
    return oracle::card_for(is_complete ? name : "hf:" + name, &job);
  } catch (const InputError& error) {
    if (name != FieldOptions().backbone) throw;
    throw InputError(
        "--field",
        "its camera is learned through a pretrained ResNet, and " + split(error.what(), "\n").at(0),
        "Connect once, or give --camera-backbone a folder of that model's files, or --generator a "
        "camera from `faultline train`.");
  }
}

}  // namespace

std::optional<gan::TrainedCamera> CameraRun::perform(const Path& file, const Resuming& resuming,
                                                     Job& job) {
  const Stopwatch clock;
  const std::string recipe = sha256_of_text(fmt::format(
      "{}", std::tuple(identity_of(dataset.training()), pixels_hash(field.listing()), backbone,
                       options.seed, options.rate_factor, options.uses_discriminator)));
  if (resuming.finds(file)) {
    if (auto kept = gan::load_camera(file); kept && kept->recipe == recipe) return kept;
  }
  const oracle::Card card = backbone_card(backbone, job);
  if (!file.empty()) options.journal = resuming.open(journal_path(file, "camera"), recipe, job);
  if (auto& seconds = options.budget.seconds)
    seconds = std::max(*seconds / 2, *seconds - clock.seconds());
  job.enable_graceful_stop();
  const data::Framing framing = gan::camera_framing(dataset.shape());
  gan::TrainedCamera trained =
      gan::learn_camera({dataset.training(), dataset, framing}, field.source(framing), field.path(),
                        card, options, job);
  if (job.stop_requested()) return {};
  trained.recipe = recipe;
  trained.info.text = camera_sentence(trained.info);
  if (ranks::is_first() && !file.empty()) gan::save_camera_file(trained, file);
  options.journal.discard();
  return trained;
}

gan::CameraOptions camera_options(const TrainingOptions& training, std::int64_t seed) {
  Budget budget = training.budget;
  if (!budget.count && !budget.seconds) budget.count = gan::kUsualCameraSteps;
  return {.budget = budget,
          .rate_factor = training.learning_rate / TrainingOptions().learning_rate,
          .reduced_precision = reduced_precision(training.precision),
          .seed = static_cast<std::uint64_t>(seed)};
}

data::Images camera_grid(const gan::Camera& camera, const data::Dataset& dataset,
                         const FieldPictures& field) {
  const data::Framing framing = gan::camera_framing(dataset.shape());
  const data::Images sources =
      data::ImageSource(dataset.measuring(), dataset, framing).some(kGridPictures).images;
  Random random(0);
  const data::Images taken = camera.sample(sources, random);
  const data::Images real = field.source(framing).some(kGridPictures).images;
  data::Images rows;
  for (std::size_t row = 0; row < std::min(sources.count(), real.count()); ++row) {
    for (const data::Images* images : {&sources, &taken, &real}) rows.append((*images)[row]);
  }
  return data::grid_of(rows, kGridColumns);
}

}  // namespace faultline
