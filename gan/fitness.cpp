#include "gan/fitness.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "oracle/referee/embedding_referee.hpp"
#include "oracle/scores/intervals.hpp"
#include "oracle/scores/set_scores.hpp"
#include "oracle/scores/shares.hpp"

namespace faultline::gan {
namespace {

constexpr std::size_t kMostReferences = 2000;
/// As shares of what real images reach.
constexpr double kLeastLabelsKept = 0.85;
constexpr double kLeastPrecision = 0.6;
constexpr double kLeastRecall = 0.5;
/// Above the share of real images that are near copies too.
constexpr double kMostCopies = 0.1;
/// A referee that gets fewer real images right takes smudges for them.
constexpr double kLeastRefereeAccuracy = 0.8;
/// The features of a referee that accepts fewer real images tell nothing apart.
constexpr double kLeastAccepted = 0.5;
constexpr const char* kUnreal = "too few look real";
constexpr const char* kLittleVariety = "they miss much of the real variety";
constexpr const char* kCopying = "too many copy training images";
constexpr std::size_t kSamplesPerClass = 200;
constexpr std::size_t kFewestFitnessSamples = 1000;
constexpr std::size_t kMostSampled = 10'000;

std::array<double, 2> interval_of(double share, std::int64_t images) {
  const Share own =
      oracle::share_of(std::llround(share * static_cast<double>(images)), images).value_or(Share());
  return {own.low, own.high};
}

void add_intervals(Scores& scores) {
  scores.precision_interval = interval_of(scores.precision, scores.images);
  scores.recall_interval = interval_of(scores.recall, scores.reference_images);
}

/// Only a shortfall beyond the interval counts, so a small class is not failed by chance.
std::optional<std::string> fault_of(const Scores& scores, bool may_copy) {
  if (!scores.real) return {};
  if (scores.labels_kept && scores.real_labels_kept &&
      scores.labels_kept->high < kLeastLabelsKept * scores.real_labels_kept->accuracy)
    return "too many lose their label";
  if (interval_of(scores.precision, scores.images)[1] < kLeastPrecision * scores.real->precision)
    return kUnreal;
  if (interval_of(scores.recall, scores.reference_images)[1] < kLeastRecall * scores.real->recall)
    return kLittleVariety;
  if (!may_copy &&
      interval_of(scores.copies, scores.images)[0] > scores.real->copies + kMostCopies &&
      interval_of(scores.memorised.value_or(1), scores.images)[0] > kMostCopies)
    return kCopying;
  return {};
}

/// Why a set in which no fault shows is still not shown to be fit, as a clause.
std::optional<std::string> doubt_about(const ScoreResult& result, const ScoreFigures& real,
                                       TrainingEvidence training) {
  if (has_weak_referee(result) || (training.referee != nullptr && is_weak(*training.referee)))
    return "the referee is too weak to vouch for it";
  if (training.quality != nullptr && std::ranges::any_of(training.quality->classes, is_scarce))
    return "it had too few training images to show that it is fit for use";
  if (interval_of(result.precision, result.images)[0] < kLeastPrecision * real.precision ||
      interval_of(result.recall, result.reference_images)[0] < kLeastRecall * real.recall ||
      (result.labels_kept && result.real_labels_kept &&
       result.labels_kept->low < kLeastLabelsKept * result.real_labels_kept->accuracy))
    return "there are too few images to show that it is fit for use";
  return {};
}

bool has_collapsed(int label, const Quality* quality) {
  return quality != nullptr && std::ranges::any_of(quality->classes, [&](const auto& entry) {
           return entry.label == label && !is_scarce(entry) && is_collapsed(entry);
         });
}

}  // namespace

Labeller judge_of(const oracle::CnnReferee& referee) {
  return
      [&referee](data::ImageView images) { return referee.judge.look(images).log_probabilities; };
}

Labeller backbone_labeller(const std::shared_ptr<const oracle::Backbone>& backbone,
                           const data::Dataset& real) {
  const data::ImageSet some = data::sample_of(real.training(), kMostReferences, Random(0));
  const int classes = real.class_count();
  const oracle::EmbeddingReferee referee(backbone, some, backbone->embed(some.images), classes, 0);
  return [referee, classes](data::ImageView images) {
    Matrix scores = Matrix::Zero(static_cast<Index>(images.count()), classes);
    for (Index row = 0;
         const oracle::Verdict& verdict : referee.assess(images, oracle::Referee::Depth::whole))
      scores(row++, verdict.label) = 1;
    return scores;
  };
}

void add_labels_kept(const Labeller& referee, const data::ImageSet& set, const data::ImageSet& real,
                     ScoreResult& result) {
  for (const auto& [images, share] :
       {std::pair(&set, &Scores::labels_kept), std::pair(&real, &Scores::real_labels_kept)}) {
    const Matrix answers = referee(images->images);
    result.*share = oracle::accuracy_of(answers, images->labels);
    const auto members = images->rows_by_class(static_cast<int>(answers.cols()));
    for (ClassScores& entry : result.classes) {
      const std::vector<std::size_t>& rows = members.at(entry.label);
      entry.*share =
          oracle::accuracy_of(answers(rows, Eigen::all), std::vector(rows.size(), entry.label));
    }
  }
}

bool has_weak_referee(const ScoreResult& result) {
  return result.real_labels_kept && result.real_labels_kept->high < kLeastRefereeAccuracy;
}

void add_fitness(const std::string& subject, bool may_copy, ScoreResult& result,
                 TrainingEvidence training) {
  add_intervals(result);
  std::map<std::string, std::vector<std::string>> unfit;
  for (ClassScores& entry : result.classes) {
    add_intervals(entry);
    entry.unfit_because = fault_of(entry, may_copy);
    if (!entry.unfit_because && has_collapsed(entry.label, training.quality))
      entry.unfit_because = kLittleVariety;
    if (entry.unfit_because) unfit[*entry.unfit_because].push_back(entry.name);
  }
  std::vector<std::string> clauses;
  clauses.reserve(unfit.size());
  for (const auto& [reason, names] : unfit)
    clauses.push_back(fmt::format("for {}, where {}", listed_classes(names), reason));
  std::optional<std::string> whole = fault_of(result, may_copy);
  if (!whole && training.quality != nullptr && looks_unreal(*training.quality)) whole = kUnreal;
  if (!result.real) {
    result.verdict = "There are too few real images to give a verdict.";
    return;
  }
  result.is_fit = clauses.empty() && !whole;
  result.verdict =
      !clauses.empty()
          ? fmt::format("{} is not fit for use {}.", subject, fmt::join(clauses, "; nor "))
      : whole ? fmt::format("{} is not fit for use: of its images, {}.", subject, *whole)
              : subject + " is fit for use.";
  // Copies are found in pixels, and so need no referee.
  if (training.referee != nullptr && !unfit.contains(kCopying) && whole != kCopying &&
      (training.referee->accepted < kLeastAccepted || has_weak_referee(result))) {
    result.is_fit.reset();
    result.verdict = fmt::format(
        "{} may or may not be fit for use. The referee is too weak to tell: it accepts {} of real "
        "images, so its precision and recall say nothing. Look at the images.",
        subject, percent(training.referee->accepted, 0));
  } else if (const auto doubt = doubt_about(result, *result.real, training);
             doubt && result.is_fit == true) {
    result.is_fit.reset();
    result.verdict = fmt::format("{} passes, but {}: look at its images.", subject, *doubt);
  }
  if (!result.labels_kept) {
    result.verdict +=
        " Labels were not checked: that needs labelled images, and a generator file's referee or a "
        "backbone.";
    return;
  }
  result.verdict +=
      fmt::format(" The referee keeps {} of its labels ({} to {}), and {} of real ones.",
                  percent(result.labels_kept->accuracy, 0), percent(result.labels_kept->low, 0),
                  percent(result.labels_kept->high, 0),
                  percent(result.real_labels_kept.value_or(Share()).accuracy, 0));
}

ScoreResult fitness_of(const Generator& generator, const oracle::CnnReferee& referee,
                       const data::Dataset& dataset, const Quality* quality) {
  const Random random(0);
  const auto some = [&](const data::ImageSet& set, std::size_t count) {
    data::ImageSet sample = count < set.count() ? data::sample_of(set, count, random) : set;
    sample.images = data::converted(sample.images, referee.shape());
    return sample;
  };
  const std::size_t count = std::min(
      {kMostSampled, kSamplesPerClass * generator.classes().size(), dataset.measuring().count()});
  const data::ImageSet training = some(dataset.training(), kMostSampled);
  const data::ImageSet unseen = some(dataset.measuring(), count);
  const data::ImageSet& reference = &dataset.measuring() == &dataset.training() ? training : unseen;
  Random latents = random.fork("samples");
  const data::ImageSet samples = generator.sample(std::max(kFewestFitnessSamples, count), latents);
  const oracle::Scorer scorer{[&](data::ImageView images) { return referee.features(images); },
                              referee.pixel_distance, random};
  ScoreResult result{scorer.score(samples, {reference, training}).value_or(Scores()),
                     scorer.score_classes(samples, {reference, training}, dataset.class_names)};
  add_labels_kept(judge_of(referee), samples, reference, result);
  add_fitness("The generator", false, result, {&referee.calibration, quality});
  return result;
}

}  // namespace faultline::gan
