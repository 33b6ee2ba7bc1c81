#include "apps/options/generator_checks.hpp"

#include "data/error.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

void adopt_class_names(const std::vector<std::string>& names, const Arguments& arguments,
                       data::Dataset& dataset, Console& console) {
  const std::vector<std::string> numbers = data::numbered_classes(dataset.class_count());
  if (dataset.class_names == numbers) {
    dataset.class_names = names;
  } else if (names != numbers && names != dataset.class_names && !arguments.has("class-names")) {
    console.warn(
        "The generator's class names are not the data's. Check that they are the same classes in "
        "the same order.");
  }
}

}  // namespace

std::optional<std::string> misfit_of(const gan::GeneratorFile& file, const data::Dataset& dataset) {
  if (data::fitted(dataset.shape(), std::max(file.shape.height, file.shape.width)) != file.shape) {
    return fmt::format("it draws {} images, but the data's are {}", file.shape.describe(),
                       dataset.shape().describe());
  }
  if (file.class_count() != dataset.class_count()) {
    return fmt::format("it knows {} classes, but the data has {}", file.class_count(),
                       dataset.class_count());
  }
  if (file.class_names != dataset.class_names &&
      std::ranges::is_permutation(file.class_names, dataset.class_names)) {
    return "it has the data's classes in another order";
  }
  const data::ImageSet some = data::sample_of(dataset.training(), 500, data::Random(0));
  const double accuracy = oracle::accuracy(
      file.referee.judge.look(data::converted(some.images, file.shape)).log_probabilities,
      some.labels);
  if (accuracy < 0.75 * file.referee.calibration.accuracy - 1 / std::sqrt(some.count())) {
    return fmt::format("its referee labels {} of this data rightly, against {} of its own",
                       percent(accuracy, 0), percent(file.referee.calibration.accuracy, 0));
  }
  return {};
}

void match_to_data(const gan::GeneratorFile& file, const Path& path, const Arguments& arguments,
                   data::Dataset& dataset, Console& console) {
  dataset.require_labels();
  if (const auto cause = misfit_of(file, dataset))
    throw InputError(path, *cause,
                     "Give the generator that was trained on this data, or train one on it.");
  adopt_class_names(file.class_names, arguments, dataset, console);
}

gan::GeneratorFile load_generator_for(const Path& path, const Arguments& arguments,
                                      data::Dataset& dataset, Console& console) {
  gan::GeneratorFile file = gan::load_generator_file(path);
  match_to_data(file, path, arguments, dataset, console);
  return file;
}

void note_scaling(const Inputs& inputs, data::ImageShape shape, Console& console) {
  const auto& [dataset, models] = inputs;
  if (shape == dataset.shape()) return;
  console.note(fmt::format(
      "The data's {} images were scaled to the generator's size, {}. The findings have that size.",
      dataset.shape().describe(), shape.describe()));
  const data::ImageSet some = data::sample_of(dataset.measuring(), 300, data::Random(0));
  for (const oracle::Model& model : models) {
    const double before = oracle::accuracy(model.log_probabilities(some.images), some.labels);
    const double after =
        oracle::accuracy(model.log_probabilities(data::converted(some.images, shape)), some.labels);
    if (after < before - 0.05) {
      console.warn(
          fmt::format("Scaling alone lowers the accuracy of {} from {} to {}, so some findings "
                      "show only that. Train the generator with a larger --size.",
                      model.title, percent(before, 0), percent(after, 0)));
    }
  }
}

std::optional<std::string> generator_weakness(const gan::Generator& generator,
                                              const std::vector<oracle::Model>& models,
                                              const Json& measurement) {
  data::Random random(0);
  const data::ImageSet samples = generator.sample(300, random);
  double on_samples = 0;
  double on_real = 0;
  for (std::size_t i = 0; i < models.size(); ++i) {
    on_samples = std::max(
        on_samples, oracle::accuracy(models[i].log_probabilities(samples.images), samples.labels));
    on_real = std::max(on_real, measurement["models"][i]["accuracy"].get<double>());
  }
  if (on_samples >= 0.85 * on_real) return {};
  return fmt::format(
      "The generator's images are hard to recognise (the models get at most {} of plain samples "
      "right, against {} of real images)",
      percent(on_samples, 0), percent(on_real, 0));
}

}  // namespace faultline::apps
