#include "oracle/referee/embedding_referee.hpp"

#include <Eigen/Cholesky>

#include <cmath>

#include "core/parallel.hpp"
#include "data/duplicates.hpp"
#include "data/sets.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/scores/set_scores.hpp"
#include "oracle/scores/ssim.hpp"

namespace faultline::oracle {
namespace {

constexpr std::array kRidges{0.03F, 0.1F, 0.3F, 1.0F};
/// A label needs the first of these odds at which so many of the accepted held-out ones are right.
constexpr std::array kLabelOdds{4.0F, 9.0F, 19.0F};
constexpr double kWantedAccuracy = 0.96;
/// The shares of held-out images that are as near to the real ones as a finding must be.
constexpr double kNearOtherPictures = 0.99;
constexpr double kNearOwnPicture = 0.9;
constexpr std::size_t kEditedForCalibration = 150;
constexpr int kMostSharpenings = 20;

}  // namespace

EmbeddingReferee::EmbeddingReferee(std::shared_ptr<const Backbone> backbone, data::ImageSet real,
                                   const Matrix& embeddings, int class_count, float strictness,
                                   std::shared_ptr<const Classifier> labeller)
    : backbone_(std::move(backbone)), real_(std::move(real)) {
  this->strictness = strictness;
  this->labeller = std::move(labeller);
  // A near duplicate would give the answer for a picture that is left out.
  const std::vector<std::size_t> pictures = data::DuplicateGroups::of(real_).first_rows();
  real_ = real_.select(pictures);
  embeddings_ = embeddings(pictures, Eigen::all);
  Matrix targets = Matrix::Zero(embeddings_.rows(), class_count);
  for (Index row = 0; row < targets.rows(); ++row) targets(row, real_.labels[row]) = 1;
  knows_single_pictures_ = real_.count() < 2 * real_.present_classes().size();
  calibrate(knows_single_pictures_ ? fit_means(targets) : fit_ridge(targets));
}

/// Ridge regression's answer for each image, had it been left out, follows from its leverage.
EmbeddingReferee::HeldOut EmbeddingReferee::fit_ridge(const Matrix& targets) {
  const RowVector centre = embeddings_.colwise().mean();
  const RowVector shares = targets.colwise().mean();
  const Matrix centred = embeddings_.rowwise() - centre;
  const Matrix products = centred.transpose() * centred;
  HeldOut best{{},
               kth_distances(embeddings_, embeddings_, 2),
               real_.labels,
               labeller ? real_.images : data::Images()};
  for (const float ridge : kRidges) {
    const Matrix solved =
        Matrix(products + ridge * Matrix::Identity(products.rows(), products.cols()))
            .llt()
            .solve(Matrix(centred.transpose()));
    const Matrix weights = solved * targets;
    const Vector leverages = centred.cwiseProduct(solved.transpose()).rowwise().sum().array() +
                             1 / static_cast<float>(centred.rows());
    const Matrix errors = targets - Matrix((centred * weights).rowwise() + shares);
    const Matrix left_out = targets - Matrix(errors.array().colwise() / (1 - leverages.array()));
    if (best.scores.size() > 0 &&
        accuracy(left_out, best.labels) < accuracy(best.scores, best.labels))
      continue;
    best.scores = left_out;
    weights_ = weights;
    offsets_ = shares - centre * weights;
  }
  return best;
}

/// With one picture of a class, all that can be told is whether an edit still looks like it.
EmbeddingReferee::HeldOut EmbeddingReferee::fit_means(const Matrix& targets) {
  weights_ = embeddings_.transpose() * targets;
  for (auto column : weights_.colwise()) column.normalize();
  offsets_ = RowVector::Zero(targets.cols());
  Random random(0);
  const data::ImageSet some = data::sample_of(real_, kEditedForCalibration, random);
  const data::EditRanges ranges = data::usual_ranges(some.images.shape);
  std::vector<data::Edits> edits(some.count());
  for (data::Edits& one : edits) {
    for (const std::size_t range : random.choose(2, ranges.size()))
      ranges[range].set_share(random.uniform(), one);
  }
  data::Images images = data::edited(some.images, edits);
  const Matrix embeddings = backbone_->embed(images);
  return {scores_of(embeddings), kth_distances(embeddings, embeddings_, 1), some.labels,
          std::move(images)};
}

void EmbeddingReferee::calibrate(const HeldOut& held_out) {
  // Labels are softened as Platt's are, or scores that are all right would ask for certainty.
  const double doubt = 1 / static_cast<double>(held_out.labels.size() + 2);
  double least_loss = INFINITY;
  for (int step = 0; step <= kMostSharpenings; ++step) {
    const float sharpness = std::pow(1.25F, static_cast<float>(step));
    const Matrix answers = log_softmax(held_out.scores * sharpness);
    const double loss = std::lerp(cross_entropy(answers, held_out.labels), -answers.mean(), doubt);
    if (loss < least_loss) std::tie(least_loss, sharpness_) = std::pair(loss, sharpness);
  }
  calibration.max_distance.features =
      quantile(held_out.distances, knows_single_pictures_ ? kNearOwnPicture : kNearOtherPictures);
  std::vector<Verdict> verdicts = verdicts_of(held_out.images, held_out.scores, held_out.distances);
  const auto require_odds = [&](float odds) {
    calibration.confidence = odds / (1 + odds);
    for (Verdict& verdict : verdicts) verdict.sure = verdict.confidence >= calibration.confidence;
    calibration.measure(verdicts, held_out.labels);
  };
  const float odds = *std::find_if(kLabelOdds.begin(), kLabelOdds.end() - 1, [&](float tried) {
    require_odds(tried);
    return calibration.accepted_accuracy >= kWantedAccuracy;
  });
  require_odds(odds * std::exp(strictness));
}

Matrix EmbeddingReferee::scores_of(const Matrix& embeddings) const {
  return (embeddings * weights_).rowwise() + offsets_;
}

std::vector<Verdict> EmbeddingReferee::verdicts_of(data::ImageView images, const Matrix& scores,
                                                   const Vector& distances) const {
  const Matrix answers =
      labeller ? labeller->log_probabilities(images) : log_softmax(scores * sharpness_);
  std::vector<Verdict> verdicts(answers.rows());
  for (Index row = 0; Verdict& verdict : verdicts) {
    verdict.label = top_class(answers, row);
    verdict.confidence = std::exp(answers(row, verdict.label));
    verdict.knn_distance.features = distances[row++];
    verdict.realistic = verdict.knn_distance.features <= calibration.max_distance.features;
    verdict.sure = verdict.confidence >= calibration.confidence;
  }
  return verdicts;
}

std::vector<Verdict> EmbeddingReferee::assess(data::ImageView images, Depth /*depth*/) const {
  if (images.count() == 0) return {};
  const Matrix embeddings = backbone_->embed(images);
  return verdicts_of(images, scores_of(embeddings), kth_distances(embeddings, embeddings_, 1));
}

std::optional<Scores> EmbeddingReferee::score(const data::ImageSet& findings,
                                              const data::ImageSource& /*measuring*/,
                                              const data::ImageSource& /*training*/) const {
  if (std::min(findings.count(), real_.count()) < kFewestScored) return {};
  const Matrix embeddings = features(findings.images);
  Scores scores{cloud_scores(embeddings, findings.labels, Cloud(embeddings_))};
  const Matrix distances = squared_distances(embeddings, embeddings_);
  Eigen::ArrayX2d nearness(findings.count(), 2);
  parallel_for(findings.count(), [&](std::size_t row) {
    Index nearest = 0;
    const float distance = std::sqrt(distances.row(static_cast<Index>(row)).minCoeff(&nearest));
    nearness.row(static_cast<Index>(row)) << ssim(findings.images[row], real_.images[nearest]),
        distance > kRadius ? 0 : 1;
  });
  scores.ssim = nearness.col(0).mean();
  scores.copies = nearness.col(1).mean();
  scores.dimensions = embeddings.cols();
  scores.features = backbone_->name();
  return scores;
}

RefereeInfo EmbeddingReferee::info() const {
  RefereeInfo info = Referee::info();
  info.backbone = backbone_->name();
  return info;
}

}  // namespace faultline::oracle
