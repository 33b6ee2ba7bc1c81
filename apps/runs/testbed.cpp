#include "apps/runs/testbed.hpp"

#include "apps/figures/measurement.hpp"
#include "apps/options/generator_checks.hpp"
#include "apps/options/training.hpp"
#include "apps/runs/training_run.hpp"
#include "data/error.hpp"
#include "data/sets.hpp"
#include "data/text.hpp"
#include "gan/upgrade.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

constexpr std::size_t kGlanceImages = 300;
constexpr std::size_t kQualityImages = 1000;

bool is_foreign(const Path& generator) {
  return data::is_one_of(data::extension_of(generator),
                         {".onnx", ".pt", ".pth", ".ts", ".torchscript"});
}

gan::ForeignGenerator::Hints read_hints(const Arguments& arguments) {
  gan::ForeignGenerator::Hints hints{.latent_size = arguments.count("draw-latent", 2, 4096)};
  if (const auto text = arguments.text("draw-range")) {
    std::vector<double> ends;
    for (const std::string& end : data::split(*text, ", "))
      ends.push_back(data::parse_number(end).value_or(NAN));
    if (ends.size() != 2 || !(ends[0] < ends[1]))
      arguments.reject("draw-range", "the values of black and of white, such as --draw-range=-1,1");
    hints.range = {ends[0], ends[1]};
  }
  return hints;
}

}  // namespace

Options generator_options() {
  return {
      {"generator", "gen.h5",
       "From `train`, or your own as .onnx or .pt. What is missing is trained, and kept in RUN."},
      {"draw-with", "FILE", "Your own generator, under the referee of --generator gen.h5."},
      {"draw-latent", "N", "Its latent size, for TorchScript (found by trial)."},
      {"draw-range", "LOW,HIGH", "Its values of black and white (found by trial)."}};
}

Testbed::Testbed(const Arguments& arguments, const std::vector<oracle::Card>& cards,
                 Path own_generator, Console& console, oracle::Purpose purpose)
    : arguments_(arguments), console_(console), generator_path_(std::move(own_generator)) {
  const bool only_draws = is_foreign(arguments.text("generator").value_or(""));
  if (only_draws && arguments.has("draw-with"))
    throw InputError("--draw-with", "--generator is a generator of your own already",
                     "Give one of them, and a file from `train` as --generator.");
  if (arguments.has("generator")) data::require_file(arguments.path("generator"));
  inputs_ = load_inputs(arguments, console, cards, purpose);
  if (arguments.has("generator") && !only_draws) {
    use_file(arguments.path("generator"));
  } else {
    gan::require_trainable(inputs_.dataset);
    shape_ = data::fitted(inputs_.dataset.shape(), read_training_options(arguments).longest_side);
  }
  referee_choice_ =
      std::make_unique<RefereeChoice>(arguments, &inputs_.dataset, inputs_.models, console);
  description_ = inputs_json(inputs_.models, inputs_.dataset);
  description_["data"]["training_sha256"] = data::sha256(real().images.pixels);
  description_["data"]["training_labels_sha256"] = labels_hash(real());
  description_["data"]["measuring_sha256"] =
      data::sha256_of_text(identity_of(inputs_.dataset.measuring()));
  if (file_) description_["generator"]["given_sha256"] = data::sha256_of_file(generator_path_);
  description_["referee"] = referee_choice_->json();
  if (only_draws || arguments.has("draw-with"))
    open_foreign(arguments.path(only_draws ? "generator" : "draw-with"));
}

void Testbed::use_file(const Path& path) {
  generator_path_ = path;
  file_ = std::make_unique<gan::GeneratorFile>(load_generator_for(path, inputs_.dataset, console_));
  shape_ = file_->shape;
}

void Testbed::open_foreign(const Path& path) {
  foreign_ = std::make_unique<gan::ForeignGenerator>(
      path, inputs_.dataset.shape(), inputs_.dataset.class_count(), read_hints(arguments_));
  console_.note(foreign_->describe() + ". Check that in the run's own-generator.png.");
  description_["generator"]["own"] = {{"path", std::filesystem::absolute(path).lexically_normal()},
                                      {"sha256", data::sha256_of_file(path)},
                                      {"form", foreign_->describe()}};
}

void Testbed::draw_with_foreign() {
  const data::Random random(0);
  const data::HeldOutSplit images{
      real(), data::sample_of(measuring_sample(inputs_.dataset, shape_), kQualityImages, random)};
  const gan::Generator generator =
      foreign_->under(file_->referee, shape_, real().present_classes());
  file_->generator = generator;
  file_->quality = gan::QualityMeter(file_->referee, images, random).quality(generator);
  file_->tuning.reset();
  file_->steps = 0;
}

const Json& Testbed::measurement() {
  if (measurement_.is_null()) {
    const data::ImageSet& all = inputs_.dataset.measuring();
    const bool is_sampled = most_measured_ < all.count();
    if (is_sampled) {
      console_.note(
          fmt::format("To keep within --time, the models are measured on {} of the {} real images.",
                      data::with_commas(static_cast<std::int64_t>(most_measured_)),
                      data::with_commas(std::ssize(all.labels))));
    }
    measurement_ = is_sampled
                       ? measure(inputs_.models, inputs_.dataset,
                                 data::sample_of(all, most_measured_, data::Random(0)), console_)
                       : measure(inputs_.models, inputs_.dataset, all, console_);
    Json about_data = description_["data"];
    for (const char* key : {"images", "pictures"}) about_data[key] = measurement_["data"][key];
    measurement_["data"] = about_data;
    measurement_["data"]["class_names"] = inputs_.dataset.class_names;
  }
  if (referee_ && !console_.stop_requested())
    warn_of_stronger_models(referee_->calibration, measurement_, console_);
  return measurement_;
}

const Json& Testbed::glance() {
  if (!glance_.is_null()) return glance_;
  const data::ImageSet some =
      data::sample_of(inputs_.dataset.measuring(), kGlanceImages, data::Random(0));
  const data::Stopwatch clock;
  for (const oracle::Model& model : inputs_.models)
    glance_["models"].push_back(
        {{"accuracy", oracle::accuracy(model.log_probabilities(some.images), some.labels)}});
  image_seconds_ = clock.seconds() / static_cast<double>(some.count());
  return glance_;
}

double Testbed::image_seconds() {
  glance();
  return image_seconds_;
}

double Testbed::measuring_seconds() {
  return measurement_.is_null()
             ? image_seconds() * static_cast<double>(
                                     std::min(most_measured_, inputs_.dataset.measuring().count()))
             : 0;
}

void Testbed::limit_measuring(double seconds) {
  most_measured_ =
      std::max(kGlanceImages, static_cast<std::size_t>(std::min(1e15, seconds / image_seconds())));
}

void Testbed::prepare(gan::TrainOptions training) {
  if (referee_) return;
  data::Dataset& dataset = inputs_.dataset;
  // The measurement can wait until the search is over, unless the images or a model may not last.
  if (!file_ || dataset.shape() != shape_ ||
      std::ranges::any_of(inputs_.models,
                          [](const auto& model) { return !model.card.command.empty(); })) {
    glance();
    measurement();
  }
  if (!file_) {
    const data::Stopwatch clock;
    training.referee_only |= draws_with_foreign();
    console_.say(fmt::format("No generator file was given, so {} is trained first, and kept as {}.",
                             training.referee_only ? "a referee" : "one",
                             generator_path_.native()));
    file_ = std::make_unique<gan::GeneratorFile>(
        train_and_save(dataset, training, generator_path_, Resuming(arguments_), console_));
    shape_ = file_->shape;
    training_seconds_ = clock.seconds();
  }
  if (will_save_) gan::forget_images(*file_, dataset);
  note_scaling(inputs_, shape_, console_);
  referee_ =
      std::make_unique<oracle::Referee>(referee_choice_->applied_to(file_->referee, &dataset));
  if (!measurement_.is_null()) measurement();
  data::Images& images = dataset.splits.at(dataset.training_split()).images;
  if (images.shape != shape_) images = data::converted(images, shape_);
  if (foreign_ && !console_.stop_requested()) draw_with_foreign();
}

void Testbed::reverse_models() {
  std::ranges::reverse(inputs_.models);
  graphs_.clear();
  glance_ = {};
  std::swap(description_["models"][0], description_["models"][1]);
  if (measurement_.is_null()) return;
  std::swap(measurement_["models"][0], measurement_["models"][1]);
  std::swap(measurement_["flips"][0]["only_first_wrong"],
            measurement_["flips"][0]["only_second_wrong"]);
}

void Testbed::use_models(std::vector<oracle::Model> models) {
  inputs_.models = std::move(models);
  graphs_.clear();
  meter_.reset();
  measurement_ = glance_ = {};
  description_["models"] = inputs_json(inputs_.models, inputs_.dataset)["models"];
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
                                               inputs_.dataset, arguments_);
  }
  return meter_.get();
}

}  // namespace faultline::apps
