#include "repair/examiner.hpp"

#include "data/sets.hpp"
#include "oracle/gradients/attacks.hpp"
#include "oracle/gradients/gradients.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/scores/shares.hpp"
#include "search/evaluator.hpp"
#include "search/measurement.hpp"

namespace faultline::repair {
namespace {

constexpr std::size_t kAttacked = 1000;
constexpr std::size_t kAttackedPhotos = 50;
constexpr std::size_t kCompared = 128;
constexpr std::size_t kExamples = 28;

}  // namespace

Examiner::Examiner(const oracle::Model& original, const data::Dataset& dataset, data::ImageSet real,
                   data::ImageSet held_out, float epsilon, const Random& random, Monitor& monitor)
    : dataset_(dataset),
      monitor_(monitor),
      real_(std::move(real)),
      held_out_(std::move(held_out)),
      original_(answers_of(original)),
      epsilon_(epsilon),
      random_(random) {}

const search::Answers& Examiner::answers_of(const oracle::Model& model) const {
  const data::ImageSet& real = dataset_.has_unseen_split() ? dataset_.measuring() : real_;
  if (!known_.contains(model.network))
    known_.emplace(model.network, search::answers_on({model}, real, dataset_, monitor_));
  return known_.at(model.network);
}

std::optional<VersionFigures> Examiner::examine(const oracle::Model& model) const {
  const std::vector<oracle::Answer>& answers = answers_of(model).of_model[0];
  if (monitor_.stop_requested()) return {};
  const oracle::Flips flips =
      oracle::count_flips(original_.of_model[0], answers, original_.labels, original_.groups);
  const oracle::Gradients gradients(model.graph(real_.images.shape));
  const data::ImageSet some = data::sample_of(
      real_, real_.images.shape.is_large() ? kAttackedPhotos : kAttacked, random_.fork("attacked"));
  const auto right = [&](data::ImageView images, const std::vector<int>& labels) {
    return oracle::accuracy_of(model.answers(images, labels)).value_or(Share());
  };
  return VersionFigures{
      .clean = oracle::accuracy_of(answers, original_.groups.count).value_or(Share()),
      .new_mistakes = flips.only_second_wrong,
      .mended_mistakes = flips.only_first_wrong,
      .p_value = flips.p_value(),
      .is_worse = flips.favours_first(),
      .held_out = held_out_.count() > 0 ? right(held_out_.images, held_out_.labels) : Share(),
      .fgsm = right(oracle::Attack::fgsm(epsilon_).on(gradients, some, random_.fork("fgsm")),
                    some.labels),
      .pgd = right(oracle::Attack::pgd(epsilon_).on(gradients, some, random_.fork("pgd")),
                   some.labels)};
}

data::Findings examples_of(const data::ImageSet& set,
                           const std::vector<const oracle::Model*>& models,
                           const std::vector<std::string>& class_names, const Random& random) {
  const data::ImageSet some = data::sample_of(set, kExamples, random);
  data::Findings found{.class_names = class_names, .images = some.images};
  for (const int label : some.labels)
    found.records.push_back({.label = label, .origin = {.asked_class = label}});
  const search::Runner runner({models.begin(), models.end()}, some);
  found.model_names = runner.model_names();
  if (some.count() == 0) return found;
  const search::Replies replies = runner.ask(some.images, some.labels);
  for (std::size_t row = 0; row < some.count(); ++row)
    search::add_answers(replies, row, found.records[row]);
  return found;
}

std::optional<PairedOutcome> Examiner::compare(const oracle::Model& first,
                                               const oracle::Model& second) const {
  const search::Answers& theirs = answers_of(first);
  const search::Answers& own = answers_of(second);
  if (monitor_.stop_requested()) return {};
  return oracle::count_flips(theirs.of_model[0], own.of_model[0], own.labels, own.groups).outcome();
}

float Examiner::difference(const oracle::Graph& graph, const oracle::Model& saved) const {
  const data::Images images = data::sample_of(real_, kCompared, random_).images;
  const Matrix trained =
      oracle::log_softmax(oracle::Gradients(graph).logits(data::to_planar(images)));
  return (trained.array().exp() - saved.log_probabilities(images).array().exp()).abs().maxCoeff();
}

}  // namespace faultline::repair
