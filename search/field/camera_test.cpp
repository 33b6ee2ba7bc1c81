#include "search/field/camera_test.hpp"

#include <fmt/format.h>

#include "core/format.hpp"
#include "core/parallel.hpp"
#include "core/ranks.hpp"
#include "gan/field_distance.hpp"
#include "oracle/scores/extractors.hpp"

namespace faultline::search {
namespace {

/// A gap counts when it is this large beyond so many standard errors. docs/benchmarks.md has the
/// gaps of real fields on both sides.
constexpr double kGapErrors = 2.5;
constexpr double kMostConfidenceGap = 0.03;
constexpr double kMostDisagreementGap = 0.03;
constexpr double kMostDistance = 0.05;

struct Gap {
  Gap(const Vector& own, const Vector& weights, const Vector& others)
      : generated(weights.dot(own)), field(others.mean()) {
    const double variance =
        weights.dot((own.array() - weights.dot(own)).square().matrix()) * weights.squaredNorm() +
        (others.array() - others.mean()).square().mean() / static_cast<double>(others.size());
    sure = std::abs(generated - field) - kGapErrors * std::sqrt(variance);
  }

  double generated;
  double field;
  double sure;
};

Vector confidences(const Matrix& log_probabilities) {
  return log_probabilities.rowwise().maxCoeff().array().exp();
}

/// The share of the later models that answer otherwise than the first.
Vector disagreements(const ModelAnswers& answers) {
  return Vector::NullaryExpr(std::ssize(answers[0]), [&](Index row) {
    const auto others = std::ranges::count_if(
        answers, [&](const auto& own) { return own[row].label != answers[0][row].label; });
    return static_cast<float>(others) / static_cast<float>(std::max(1UL, answers.size() - 1));
  });
}

/// Nothing for a black box, whose outputs are tested already.
std::optional<oracle::Features> features_of(const oracle::Model& model, data::ImageShape shape) {
  try {
    return oracle::model_extractor(model, shape, "").features;
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

CameraTest test_camera(const gan::Camera& camera, const oracle::Inputs& inputs,
                       const data::ImageSource& field, const FieldAnswers& answers,
                       std::size_t count) {
  const Runner runner(oracle::classifiers_of(inputs.models),
                      inputs.source(inputs.dataset.measuring()));
  data::ImageSet generated = runner.real().some(count);
  Random random(0);
  generated.images = camera.sample(generated.images, random);
  const Replies replies = runner.ask_all(generated.images, generated.labels);
  const Replies& real = answers.replies;
  const Vector weights =
      gan::weights_of(gan::class_mix(replies.log_probabilities[0].array().exp(), generated.labels,
                                     real.log_probabilities[0].array().exp()),
                      generated.labels);
  CameraTest test{std::min(std::ssize(generated.labels), std::ssize(answers.rows))};
  for (std::size_t model = 0; model < inputs.models.size(); ++model) {
    const Gap gap(confidences(replies.log_probabilities[model]), weights,
                  confidences(real.log_probabilities[model]));
    test.confidence.push_back(gap.field);
    test.generated_confidence.push_back(gap.generated);
    if (ranks::as_on_first(gap.sure > kMostConfidenceGap))
      test.failed_because =
          fmt::format("{} is {} sure of the field's pictures, and {} of the generated ones",
                      inputs.models[model].title, percent(gap.field, 0), percent(gap.generated, 0));
  }
  const Gap gap(disagreements(replies.answers), weights, disagreements(real.answers));
  test.disagreement = gap.field;
  test.generated_disagreement = gap.generated;
  if (ranks::as_on_first(gap.sure > kMostDisagreementGap))
    test.failed_because = fmt::format(
        "the models disagree on {} of the field's pictures, and on {} of the generated ones",
        percent(gap.field, 0), percent(gap.generated, 0));

  const auto features = features_of(inputs.models[0], generated.images.shape);
  if (!features) return test;
  const Matrix own = (*features)(generated.images);
  const Matrix others =
      (*features)(field.read(std::span(answers.rows).first(std::min(count, answers.rows.size()))));
  test.distance = ranks::greatest(std::max(
      0.0,
      gan::field_distance(
          own, gan::weights_of(gan::class_mix(own, generated.labels, others), generated.labels),
          others)));
  if (test.distance > kMostDistance && !test.failed_because)
    test.failed_because =
        fmt::format("the features of {} tell the field's pictures from the generated ones",
                    inputs.models[0].title);
  return test;
}

}  // namespace faultline::search
