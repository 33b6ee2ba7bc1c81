#include "apps/testbed.hpp"

#include "apps/generator_checks.hpp"
#include "apps/measurement.hpp"
#include "apps/training.hpp"
#include "data/error.hpp"

namespace faultline::apps {

Testbed::Testbed(const Arguments& arguments, const std::vector<oracle::Card>& cards,
                 Path own_generator, Console& console)
    : arguments_(arguments), console_(console), generator_path_(std::move(own_generator)) {
  if (arguments.has("generator")) {
    generator_path_ = arguments.path("generator");
    file_ = std::make_unique<gan::GeneratorFile>(gan::load_generator_file(generator_path_));
  }
  inputs_ = load_inputs(arguments, console, cards);
  if (file_) {
    match_to_data(*file_, generator_path_, arguments, inputs_.dataset, console);
  } else {
    gan::require_trainable(inputs_.dataset);
  }
  shape_ =
      file_ ? file_->shape
            : data::fitted(inputs_.dataset.shape(), read_training_options(arguments).longest_side);
  referee_choice_ =
      std::make_unique<RefereeChoice>(arguments, &inputs_.dataset, inputs_.models, console);
}

const Json& Testbed::measurement() {
  if (!measurement_.is_null()) return measurement_;
  const data::Stopwatch clock;
  measurement_ = measure(inputs_.models, inputs_.dataset);
  image_seconds_ = clock.seconds() / static_cast<double>(inputs_.dataset.measuring().count());
  measurement_["data"]["training_sha256"] = data::sha256(real().images.pixels);
  measurement_["training_seconds"] = 0;
  return measurement_;
}

void Testbed::prepare(const gan::TrainOptions& training) {
  if (referee_) return;
  measurement();
  data::Dataset& dataset = inputs_.dataset;
  if (!file_) {
    const data::Stopwatch clock;
    console_.say(fmt::format("No --generator was given, so {} is trained first, and kept as {}.",
                             training.referee_only ? "a referee" : "one",
                             generator_path_.native()));
    file_ = std::make_unique<gan::GeneratorFile>(
        train_and_save(dataset, training, generator_path_, console_));
    measurement_["training_seconds"] = clock.seconds();
  }
  note_scaling(inputs_, shape_, console_);
  referee_ =
      std::make_unique<oracle::Referee>(referee_choice_->applied_to(file_->referee, &dataset));
  if (!console_.stop_requested())
    warn_of_stronger_models(referee_->calibration, measurement_, console_);
  data::Images& images = dataset.splits.at(dataset.training_split()).images;
  if (images.shape != shape_) images = data::converted(images, shape_);
}

void Testbed::reverse_models() {
  std::ranges::reverse(inputs_.models);
  graphs_.clear();
  std::swap(measurement_["models"][0], measurement_["models"][1]);
  std::swap(measurement_["flips"][0]["only_first_wrong"],
            measurement_["flips"][0]["only_second_wrong"]);
}

void Testbed::use_models(std::vector<oracle::Model> models) {
  inputs_.models = std::move(models);
  graphs_.clear();
  meter_.reset();
  measurement_.update(measure(inputs_.models, inputs_.dataset), true);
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
