#include "gan/suitability.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "data/image_source.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "gan/upgrade.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::gan {
namespace {

constexpr std::size_t kTriedPerClass = 40;
constexpr std::size_t kMostTriedImages = 4000;
constexpr int kFewestMoved = 4;

/// A class of the data that the file has in another place. A weak referee also takes one class for
/// another, but it then knows that other one.
std::optional<std::string> misplaced_class(const GeneratorFile& file,
                                           const data::Dataset& dataset) {
  const std::size_t each = std::clamp<std::size_t>(kMostTriedImages / dataset.class_names.size(),
                                                   kFewestMoved, kTriedPerClass);
  const data::ImageSource real(dataset.training(), dataset, {file.shape});
  const auto members = dataset.training().rows_by_class(dataset.class_count());
  std::map<int, int> moves;
  for (int label = 0; label < dataset.class_count(); ++label) {
    std::vector<std::size_t> rows = Random(0).choose(each, members[label].size());
    if (rows.empty()) continue;
    for (std::size_t& row : rows) row = members[label][row];
    const Matrix seen = file.referee.judge.look(real.read(real.readable(rows))).log_probabilities;
    std::map<int, int> votes{{label, 0}};
    for (Index row = 0; row < seen.rows(); ++row) ++votes[top_class(seen, row)];
    const auto [answer, count] =
        *std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
    if (count >= kFewestMoved && 2 * Index{count} >= seen.rows() && count > 4 * votes[label])
      moves[label] = answer;
  }
  for (const auto& [label, answer] : moves) {
    if (moves.contains(answer) || members[answer].empty())
      return fmt::format("its referee takes the data's class {} for {}",
                         quote(dataset.class_names[label]), quote(dataset.class_names[answer]));
  }
  return {};
}

/// A clause that says why the file was not trained on data like this, if it was not.
std::optional<std::string> misfit_of(const GeneratorFile& file, const data::Dataset& dataset) {
  if (data::fitted(dataset.shape(), std::max(file.shape.height, file.shape.width)) != file.shape) {
    return fmt::format("it generates {} images, but the data's are {}", file.shape.describe(),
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
  const data::ImageSet some =
      data::ImageSource(dataset.training(), dataset, {file.shape}).some(500);
  const double accuracy =
      oracle::accuracy(file.referee.judge.look(some.images).log_probabilities, some.labels);
  if (accuracy < 0.75 * file.referee.calibration.accuracy - 1 / std::sqrt(some.count())) {
    return fmt::format("its referee labels {} of this data rightly, against {} of its own",
                       percent(accuracy, 0), percent(file.referee.calibration.accuracy, 0));
  }
  if (const auto cause = misplaced_class(file, dataset))
    return "it has the classes in another order: " + *cause;
  return {};
}

}  // namespace

GeneratorFile load_generator_for(const Path& path, const data::Dataset& dataset) {
  GeneratorFile file = load_generator_file(path);
  dataset.require_labels();
  if (const auto cause = misfit_of(file, dataset))
    throw InputError(path, *cause,
                     "Give the generator that was trained on this data, or train one on it.");
  upgrade(file, path, dataset);
  return file;
}

bool note_scaling(const data::Dataset& dataset, const std::vector<oracle::Model>& models,
                  data::ImageShape shape, Monitor& monitor) {
  if (shape == dataset.shape()) return false;
  monitor.note(fmt::format(
      "The data's {} images were scaled to the generator's size, {}. The findings have that size.",
      dataset.shape().describe(), shape.describe()));
  const data::ImageSet some = data::sample_of(dataset.measuring(), 300, Random(0));
  bool harms = false;
  for (const oracle::Model& model : models) {
    const double before = oracle::accuracy(model.answers(some.images, some.labels));
    const double after =
        oracle::accuracy(model.answers(data::converted(some.images, shape), some.labels));
    if (after < before - 0.05) {
      harms = true;
      monitor.warn(
          fmt::format("Scaling alone lowers the accuracy of {} from {} to {}, so the findings "
                      "are unreliable. Train the generator with a larger --size.",
                      model.title, percent(before, 0), percent(after, 0)));
    }
  }
  return harms;
}

std::optional<std::string> generator_weakness(const Generator& generator,
                                              const std::vector<oracle::Model>& models,
                                              double best_accuracy) {
  Random random(0);
  const data::ImageSet samples = generator.sample(300, random);
  double on_samples = 0;
  for (const oracle::Model& model : models)
    on_samples =
        std::max(on_samples, oracle::accuracy(model.answers(samples.images, samples.labels)));
  if (on_samples >= 0.85 * best_accuracy) return {};
  return fmt::format(
      "The generator's images are hard to recognise (the models get at most {} of plain samples "
      "right, against {} of real images)",
      percent(on_samples, 0), percent(best_accuracy, 0));
}

}  // namespace faultline::gan
