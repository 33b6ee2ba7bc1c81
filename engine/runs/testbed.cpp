#include "engine/runs/testbed.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/figures/blind_spots.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/inputs/generator_checks.hpp"
#include "engine/options/option.hpp"
#include "engine/runs/resume.hpp"
#include "engine/runs/training_run.hpp"
#include "gan/upgrade.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline {
namespace {

constexpr std::size_t kEstimateImages = 300;
constexpr std::size_t kQualityImages = 1000;

bool is_foreign(const Path& generator) {
  return is_one_of(extension_of(generator), {".onnx", ".pt", ".pth", ".ts", ".torchscript"});
}

gan::ForeignGenerator::Hints hints_of(const GeneratorOptions& generator) {
  const std::vector<double>& ends = generator.draw_range;
  if (ends.empty()) return {generator.draw_latent};
  if (ends.size() != 2 || ends[0] >= ends[1])
    throw invalid_value("draw-range", fmt::format("{}", fmt::join(ends, ",")),
                        "the values of black and of white, such as --draw-range=-1,1");
  return {generator.draw_latent, std::pair(ends[0], ends[1])};
}

}  // namespace

Testbed::Testbed(SearchOptions options, const std::vector<oracle::Card>& cards, Path own_generator,
                 Job& job, oracle::Purpose purpose, std::optional<Inputs> loaded)
    : options_(std::move(options)), job_(job), generator_path_(std::move(own_generator)) {
  const GeneratorOptions& generator = options_.generator;
  const bool lacks_referee = is_foreign(generator.path);
  if (lacks_referee && !generator.draw_with.empty())
    throw InputError("--draw-with", "--generator is a generator of your own already",
                     "Give one of them, and a file from `train` as --generator.");
  if (!generator.path.empty()) require_file(generator.path);
  inputs_ = loaded ? std::move(*loaded) : load_inputs(options_.data, job, cards, purpose);
  if (!generator.path.empty() && !lacks_referee) {
    use_file(generator.path);
  } else {
    gan::require_trainable(inputs_.dataset);
    shape_ = data::fitted(inputs_.dataset.shape(), options_.training.size);
  }
  referee_choice_ =
      std::make_unique<RefereeChoice>(options_.referee, &inputs_.dataset, inputs_.models, job);

  static_cast<Measurement&>(description_) = describe_inputs(inputs_);
  description_.data.training_sha256 = sha256(real().images.pixels);
  description_.data.training_labels_sha256 = labels_hash(real());
  description_.data.measuring_sha256 = sha256_of_text(identity_of(inputs_.dataset.measuring()));
  if (file_) description_.generator.given_sha256 = sha256_of_file(generator_path_);
  description_.referee = referee_choice_->info();
  if (lacks_referee || !generator.draw_with.empty())
    open_foreign(lacks_referee ? generator.path : generator.draw_with);
}

void Testbed::use_file(const Path& path) {
  generator_path_ = path;
  file_ = std::make_unique<gan::GeneratorFile>(load_generator_for(path, inputs_.dataset, job_));
  shape_ = file_->shape;
}

void Testbed::open_foreign(const Path& path) {
  foreign_ = std::make_unique<gan::ForeignGenerator>(
      path, inputs_.dataset.shape(), inputs_.dataset.class_count(), hints_of(options_.generator));
  job_.note(foreign_->describe() + ". Check that in the run's own-generator.png.");
  description_.generator.own = {file_hash(path), foreign_->describe()};
}

void Testbed::use_foreign() {
  const Random random(0);
  const data::HeldOutSplit images{
      real(), data::sample_of(measuring_sample(inputs_.dataset, shape_), kQualityImages, random)};
  const gan::Generator generator =
      foreign_->under(file_->referee, shape_, real().present_classes());
  file_->generator = generator;
  file_->quality = gan::QualityMeter(file_->referee, images, random).quality(generator);
  file_->tuning.reset();
  file_->steps = 0;
}

const Measurement& Testbed::measurement() {
  const data::ImageSet& all = inputs_.dataset.measuring();
  const auto measure = [&](const data::ImageSet& set) {
    const Answers answers = answers_on(inputs_.models, set, inputs_.dataset, job_);
    mistakes_.clear();
    for (const auto& rows : mistakes_of(answers, kMostJudgedMistakes))
      mistakes_.push_back(set.select(rows));
    return measurement_of(description_, answers);
  };
  if (!measurement_ && most_measured_ < all.count()) {
    job_.note(
        fmt::format("To keep within --time, the models are measured on {} of the {} real images.",
                    with_commas(static_cast<std::int64_t>(most_measured_)),
                    with_commas(std::ssize(all.labels))));
    measurement_ = measure(data::sample_of(all, most_measured_, Random(0)));
  }
  Measurement& measured = measurement_ ? *measurement_ : measurement_.emplace(measure(all));
  measured.data.class_names = inputs_.dataset.class_names;
  if (referee_ && !job_.stop_requested()) {
    referee_is_outdone_ = warn_of_stronger_models(referee_->calibration, measured, job_);
    judge_mistakes(measured);
  }
  return measured;
}

void Testbed::judge_mistakes(Measurement& measured) {
  for (std::size_t model = 0; const data::ImageSet& set : std::exchange(mistakes_, {}))
    measured.models.at(model++).mistakes_seen = share_seen(set, *referee_);
}

Testbed::Estimate Testbed::estimate() {
  if (estimate_) return *estimate_;
  const data::ImageSet some =
      data::sample_of(inputs_.dataset.measuring(), kEstimateImages, Random(0));
  const Stopwatch clock;
  double best = 0;
  for (const oracle::Model& model : inputs_.models)
    best = std::max(best, oracle::accuracy(model.log_probabilities(some.images), some.labels));
  return estimate_.emplace(Estimate{best, clock.seconds() / static_cast<double>(some.count())});
}

double Testbed::measuring_seconds() {
  if (measurement_) return 0;
  return estimate().image_seconds *
         static_cast<double>(std::min(most_measured_, inputs_.dataset.measuring().count()));
}

void Testbed::limit_measuring(double seconds) {
  most_measured_ =
      std::max(kEstimateImages,
               static_cast<std::size_t>(std::min(1e15, seconds / estimate().image_seconds)));
}

void Testbed::prepare(gan::TrainOptions training) {
  if (referee_) return;
  data::Dataset& dataset = inputs_.dataset;
  // The measurement can wait until the search is over, unless the images or a model may not last.
  if (!file_ || dataset.shape() != shape_ ||
      std::ranges::any_of(inputs_.models,
                          [](const auto& model) { return !model.card.command.empty(); })) {
    estimate();
    measurement();
  }
  if (!file_) {
    const Stopwatch clock;
    training.referee_only |= has_foreign_generator();
    job_.say(fmt::format("No generator file was given, so {} is trained first, and kept as {}.",
                         training.referee_only ? "a referee" : "one", generator_path_.native()));
    file_ = std::make_unique<gan::GeneratorFile>(
        train_and_save(dataset, training, generator_path_, Resuming(options_.output), job_));
    shape_ = file_->shape;
    training_seconds_ = clock.seconds();
  }
  if (will_save_) gan::forget_images(*file_, dataset);
  scaling_harms_ = note_scaling(inputs_, shape_, job_);
  referee_ =
      std::make_unique<oracle::CnnReferee>(referee_choice_->applied_to(file_->referee, &dataset));
  if (measurement_) measurement();
  data::Images& images = dataset.splits.at(dataset.training_split()).images;
  if (images.shape != shape_) images = data::converted(images, shape_);
  if (foreign_ && !job_.stop_requested()) use_foreign();
}

bool Testbed::is_reliable() const {
  return !gan::is_weak(referee_->calibration) && !scaling_harms_ && !referee_is_outdone_;
}

void Testbed::reverse_models() {
  std::ranges::reverse(inputs_.models);
  graphs_.clear();
  std::ranges::reverse(description_.models);
  if (!measurement_) return;
  std::ranges::reverse(measurement_->models);
  std::ranges::reverse(mistakes_);
  FlipCounts& flips = measurement_->flips.at(0);
  std::swap(flips.only_first_wrong, flips.only_second_wrong);
  std::swap(flips.pictures_for_first, flips.pictures_for_second);
}

void Testbed::use_models(std::vector<oracle::Model> models) {
  inputs_.models = std::move(models);
  graphs_.clear();
  meter_.reset();
  measurement_.reset();
  estimate_.reset();
  referee_is_outdone_ = false;
  description_.models = describe_inputs(inputs_).models;
}

void Testbed::forget_tuning() {
  if (file_) file_->tuning.reset();
}

const std::vector<oracle::Graph>& Testbed::graphs(const std::string& need) {
  while (graphs_.size() < inputs_.models.size())
    graphs_.push_back(require_graph(inputs_.models[graphs_.size()], shape_, need));
  return graphs_;
}

const CoverageMeter* Testbed::meter() {
  if (!meter_ && inputs_.models.size() == 1) {
    if (const auto targets = targets_of(inputs_.models, shape_))
      meter_ = std::make_unique<CoverageMeter>(targets->graphs[0], inputs_.models[0].title, shape_,
                                               inputs_.dataset, options_.coverage);
  }
  return meter_.get();
}

}  // namespace faultline
