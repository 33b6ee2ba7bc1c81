#include <fmt/ranges.h>

#include "core/random.hpp"
#include "core/text.hpp"
#include "data/class_names.hpp"
#include "data/dataset.hpp"
#include "data/results/findings.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/engine.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/editor_run.hpp"
#include "engine/runs/referees.hpp"
#include "engine/runs/run_folder.hpp"
#include "gan/fitness.hpp"
#include "gan/generator_file.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/models/model.hpp"
#include "oracle/referee/embedding_referee.hpp"
#include "oracle/referee/pixel_distance.hpp"
#include "oracle/scores/extractors.hpp"
#include "oracle/scores/set_scores.hpp"

namespace faultline {
namespace {

constexpr Index kMostFeatures = 4096;
constexpr std::size_t kFewImages = 1000;
constexpr Index kInceptionFeatures = 2048;
constexpr int kInceptionSide = 299;
constexpr std::size_t kMostSamples = 10'000;

/// The set, with its labels as the real data's classes, or without them where they are not.
data::ImageSet matched_set(data::Dataset set, const data::Dataset& real, Job& job) {
  data::ImageSet images = std::move(set.splits.at(set.measuring_split()));
  if (images.images.shape != real.shape()) {
    job.note(fmt::format("The set's {} images are converted to {}.", images.images.shape.describe(),
                         real.shape().describe()));
    images.images = data::converted(images.images, real.shape());
  }
  try {
    images.labels = data::as_classes_of(images, set.class_names, real, set.path).labels;
  } catch (const InputError&) {
    job.note(
        "The set is not labelled with the real data's classes, so there are no scores by class.");
    images.labels.clear();
  }
  return images;
}

/// About as many as there are real images to compare with, and of their classes.
data::ImageSet samples_of(const Path& path, const gan::GeneratorFile* file,
                          const data::Dataset& real, Random random) {
  const std::size_t count = std::min(kMostSamples, real.measuring().count());
  if (file == nullptr || !file->generator)
    return require_editor(path, real)
        .editor.sample(data::sample_of(real.training(), count, random), random);
  return file->require_generator(path).sample(std::max(kFewImages, count), random);
}

}  // namespace

ScoreResult score(const ScoreOptions& options, const Context& context) {
  validate(options, score_table);
  Job job("score", context);
  std::ignore = job.required(options.real.path, "real");
  const Path& path = options.set;
  const bool generates = gan::is_generator_file(path);
  const bool only_edits = generates && gan::holds_only_editor(path);
  const Path referee =
      options.generator.empty() && generates && !only_edits ? path : options.generator;
  std::string source = !options.features.empty() ? options.features
                       : referee.empty()         ? ""
                                                 : "referee";
  std::vector<oracle::Card> cards;
  if (!is_one_of(source, {"", "referee", "backbone", "pixels"})) cards.push_back(job.card(source));
  if (cards.empty() && !options.layer.empty())
    throw InputError("--layer", "there is no model to read it from", "Add --features MODEL.");
  auto [real, models] = load_inputs(options.real, job, cards, oracle::Purpose::predicting);
  if (source.empty() && !only_edits && real.holds_photos()) source = "backbone";
  std::shared_ptr<const oracle::Backbone> backbone;
  if (source == "backbone") backbone = open_backbone({.backbone = options.backbone}, job);
  if (source == "backbone" && !backbone)
    throw InputError("--backbone", "there is none to give the features",
                     "Give a folder of a model's files, or another --features.");
  std::optional<gan::GeneratorFile> file;
  if (source == "referee" || !referee.empty()) {
    file = open_generator(job.required(referee, "generator"), real, job);
    for (auto& [split, images] : real.splits)
      images.images = data::converted(images.images, file->shape);
  }
  std::optional<gan::GeneratorFile> own;
  if (generates && !only_edits) own = referee == path ? file : open_generator(path, real, job);
  data::ImageSet set = generates ? samples_of(path, own ? &*own : nullptr, real,
                                              Random(options.seed).fork("samples"))
                                 : matched_set(load_set(path, options.real, job, false), real, job);
  set.images = data::converted(set.images, real.shape());
  if (const auto limit = options.real.limit) set.truncate(*limit);

  oracle::Extractor extractor{"pixels", data::to_planar};
  if (only_edits && options.features.empty()) extractor = oracle::thumbnail_extractor();
  if (file && source == "referee")
    extractor = {"the referee's judge", [&judge = file->referee.judge](data::ImageView images) {
                   return judge.look(images).features;
                 }};
  if (backbone)
    extractor = {backbone->name(), [&](data::ImageView images) { return backbone->embed(images); }};
  // It takes minutes, so it is done here with progress. The backbone remembers them.
  for (const data::ImageSet* images : {&std::as_const(set), &real.measuring(), &real.training()}) {
    if (backbone) backbone->embed(images->images, {"embedding", 32}, job);
  }
  if (!models.empty()) extractor = oracle::model_extractor(models[0], real.shape(), options.layer);
  const Index dimensions = extractor.features(set.images[0]).cols();
  if (dimensions > kMostFeatures) {
    throw InputError("--features",
                     fmt::format("{} gives {} features, and the limit is {}", extractor.name,
                                 dimensions, kMostFeatures),
                     "Give --generator for the referee's features, or a smaller layer of a model.");
  }
  if (options.inception && (dimensions != kInceptionFeatures || models.empty() ||
                            models[0].form.image.height != kInceptionSide)) {
    throw InputError("--inception", "these are not 2,048 features of 299x299 images",
                     "Give Inception-v3 as --features, and its last pooling as --layer.");
  }

  const Random random(options.seed);
  const oracle::PixelDistance pixel_distance =
      file ? file->referee.pixel_distance
           : oracle::PixelDistance::learn(real.training().images, random);
  const oracle::Scorer scorer{
      extractor.features, pixel_distance, random,
      backbone ? std::optional(oracle::EmbeddingReferee::kRadius) : std::nullopt};
  const std::optional<Scores> scores = scorer.score(set, {real.measuring(), real.training()});
  if (!scores)
    throw InputError(set.count() < 2 ? path : real.path, "one image has no spread to score",
                     "Give at least two.");
  ScoreResult result{
      *scores, scorer.score_classes(set, {real.measuring(), real.training()}, real.class_names)};
  if (const auto run = RunFolder::at(path)) {
    const auto kinds = data::kinds_of(run->read_findings().usable().slice(0, set.count()));
    oracle::score_kinds(kinds, result);
    for (ClassScores& entry : result.classes) oracle::score_kinds(kinds, entry, entry.label);
  }
  if (!set.labels.empty() &&
      set.present_classes().size() < real.measuring().present_classes().size()) {
    job.note(fmt::format(
        "The set has only {} of the {} classes, and is compared with real images of those.",
        set.present_classes().size(), real.measuring().present_classes().size()));
  }
  if (backbone && !set.labels.empty()) {
    gan::add_labels_kept(gan::backbone_labeller(backbone, real), set, real.measuring(), result);
  } else if (file && !set.labels.empty()) {
    gan::add_labels_kept(gan::judge_of(file->referee), set, real.measuring(), result);
  }
  const bool are_edits = generates ? !own || !own->generator : RunFolder::at(path).has_value();
  gan::add_fitness(!generates  ? "The set"
                   : are_edits ? "The editor"
                               : "The generator",
                   are_edits, result,
                   {file && source == "referee" ? &file->referee.calibration : nullptr,
                    own && own->generator ? &own->active_quality() : nullptr});
  result.features = extractor.name;
  const bool has_enough =
      std::min(result.images, result.reference_images) >= oracle::kFewestForFrechet;
  if (options.inception && has_enough) result.fid = result.frechet;
  if (options.inception && !has_enough)
    job.note(fmt::format("There is no FID, which needs {} images on each side.",
                         with_commas(oracle::kFewestForFrechet)));
  result.notes = job.notes();
  return result;
}

}  // namespace faultline
