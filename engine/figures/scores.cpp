#include "engine/figures/scores.hpp"

#include "core/parallel.hpp"
#include "data/sets.hpp"
#include "oracle/scores/distribution.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/ssim.hpp"

namespace faultline {
namespace {

constexpr std::size_t kFewestImages = 2;
constexpr std::size_t kFindingsScored = 500;
constexpr std::size_t kPhotosScored = 200;
constexpr std::size_t kRealBesideFindings = 1000;
constexpr std::size_t kTrainingBesideFindings = 10'000;

std::optional<double> label_entropy(const std::vector<int>& labels) {
  if (labels.empty()) return {};
  std::vector<std::size_t> counts(std::ranges::max(labels) + 1);
  for (const int label : labels) ++counts[label];
  return oracle::shannon(counts);
}

ScoreFigures cloud_scores(const data::ImageSet& set, const Features& features,
                          const oracle::Cloud& real) {
  const oracle::Cloud cloud(features(set.images));
  const auto [frechet, kid, precision, recall, density, coverage] = oracle::closeness(cloud, real);
  const oracle::Diversity diversity = oracle::diversity(cloud.points);
  return {static_cast<std::int64_t>(set.count()),
          real.points.rows(),
          frechet,
          kid,
          precision,
          recall,
          density,
          coverage,
          diversity.vendi,
          diversity.geometric,
          label_entropy(set.labels)};
}

/// Each image against its nearest training image, whose row is returned.
std::vector<std::size_t> add_copy_scores(ScoreFigures& figures, data::ImageView images,
                                         data::ImageView training, const Scorer& scorer) {
  const oracle::PixelDistance& pixel_distance = scorer.pixel_distance;
  std::vector<std::size_t> nearest = pixel_distance.nearest(images, training);
  Eigen::ArrayX2d scores(images.count(), 2);
  parallel_for(images.count(), [&](std::size_t i) {
    const data::ImageView other = training[nearest[i]];
    scores.row(static_cast<Index>(i)) << oracle::ssim(images[i], other),
        pixel_distance.between(images[i], other) <= pixel_distance.radius() ? 1 : 0;
  });
  figures.ssim = scores.col(0).mean();
  figures.copies = scores.col(1).mean();
  if (!scorer.copy_radius) return nearest;
  const Vector distances =
      oracle::kth_distances(scorer.features(images), scorer.features(training), 1);
  figures.copies = (distances.array() <= *scorer.copy_radius).cast<double>().mean();
  return nearest;
}

/// An image that is merely smooth is within the duplicate radius of many, whether seen or not.
double memorised_share(data::ImageView images, data::ImageView nearest_seen, data::ImageView unseen,
                       const oracle::PixelDistance& pixel_distance) {
  constexpr float kClearlyNearer = 0.7F;
  const std::vector<std::size_t> in_unseen = pixel_distance.nearest(images, unseen);
  Eigen::ArrayXd is_memorised(images.count());
  parallel_for(images.count(), [&](std::size_t i) {
    const auto distance_to = [&](data::ImageView other) {
      return pixel_distance.between(images[i], other);
    };
    const float most =
        std::min(pixel_distance.radius(), kClearlyNearer * distance_to(unseen[in_unseen[i]]));
    is_memorised[static_cast<Index>(i)] = distance_to(nearest_seen[i]) <= most ? 1 : 0;
  });
  return is_memorised.mean();
}

}  // namespace

std::optional<Scores> Scorer::score(const data::ImageSet& set, RealImages real) const {
  const data::ImageSet& training = real.training;
  // Otherwise a set of flawless images would score badly only for its mix of classes.
  const data::ImageSet reference =
      with_class_shares(real.reference, set.labels, random.fork("shares"));
  if (set.count() < kFewestImages || std::min(reference.count(), training.count()) < kFewestImages)
    return {};
  std::optional<oracle::Cloud> cloud(features(reference.images));
  Scores scores{cloud_scores(set, features, *cloud)};
  const std::vector<std::size_t> nearest =
      add_copy_scores(scores, set.images, training.images, *this);

  if (&real.reference != &training) {
    const data::ImageSet peers = with_class_shares(training, set.labels, random.fork("shares"));
    scores.real = cloud_scores(sample_of(peers.count() < kFewestImages ? training : peers,
                                         set.count(), random.fork("training")),
                               features, *cloud);
    add_copy_scores(*scores.real,
                    sample_of(reference, set.count(), random.fork("reference")).images,
                    training.images, *this);
    if (!copy_radius && scores.copies > scores.real->copies)
      scores.memorised = memorised_share(set.images, data::select(training.images, nearest),
                                         real.reference.images, pixel_distance);
  } else if (const std::size_t size = std::min(set.count(), reference.count() / 2);
             size >= kFewestImages) {
    const std::vector<std::size_t> order =
        random.fork("halves").choose(reference.count(), reference.count());
    const data::ImageSet part = reference.select(std::span(order).first(size));
    const data::Images rest = data::select(reference.images, std::span(order).subspan(size));
    cloud.reset();
    scores.real = cloud_scores(part, features, oracle::Cloud(features(rest)));
    add_copy_scores(*scores.real, part.images, rest, *this);
  }
  scores.dimensions = features(set.images[0]).cols();

  return scores;
}

std::vector<ClassScores> Scorer::score_classes(const data::ImageSet& set, RealImages real,
                                               const std::vector<std::string>& class_names) const {
  std::vector<ClassScores> classes(class_names.size());
  const auto class_of = [](const data::ImageSet& images, std::size_t label) {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < images.labels.size(); ++row) {
      if (std::cmp_equal(images.labels[row], label)) rows.push_back(row);
    }
    return images.select(rows);
  };
  parallel_for(classes.size(), [&](std::size_t label) {
    const data::ImageSet training = class_of(real.training, label);
    const data::ImageSet reference = class_of(real.reference, label);
    const auto scores = score(class_of(set, label),
                              {&real.reference == &real.training ? training : reference, training});
    if (scores) classes[label] = {*scores, static_cast<int>(label), class_names[label]};
  });
  std::erase_if(classes, [](const ClassScores& scores) { return scores.images == 0; });
  return classes;
}

void score_kinds(const data::Findings& findings, Scores& scores, std::optional<int> label) {
  std::vector<std::size_t> counts;
  for (const data::Kind& kind : data::kinds_of(findings)) {
    if (!label || kind.label == *label) counts.push_back(kind.rows.size());
  }
  scores.shannon = oracle::shannon(counts);
  if (scores.real) scores.real->shannon.reset();
}

std::optional<Scores> findings_scores(const data::Findings& findings,
                                      const oracle::CnnReferee& referee, RealImages real) {
  const Random random(0);
  const auto some = [&](const data::ImageSet& set, std::size_t count) {
    data::ImageSet sample = sample_of(set, count, random);
    sample.images = data::converted(sample.images, findings.images.shape);
    return sample;
  };
  const data::ImageSet training =
      some(real.training,
           &real.reference == &real.training ? 2 * kRealBesideFindings : kTrainingBesideFindings);
  const data::ImageSet reference = some(real.reference, kRealBesideFindings);
  const Scorer scorer{[&](data::ImageView images) { return referee.judge.look(images).features; },
                      referee.pixel_distance, random};
  const std::vector<std::size_t> rows = Random(0).choose(kFindingsScored, findings.records.size());
  data::ImageSet sample{data::select(findings.images, rows), {}};
  for (const std::size_t row : rows) sample.labels.push_back(findings.records[row].label);
  std::optional<Scores> scores =
      scorer.score(sample, {&real.reference == &real.training ? training : reference, training});
  if (!scores) return scores;
  score_kinds(findings, *scores);
  scores->features = "the referee's judge";
  return scores;
}

std::optional<Scores> findings_scores(const data::Findings& findings,
                                      const oracle::EmbeddingReferee& referee) {
  const Matrix& real = referee.embeddings();
  const std::vector<std::size_t> rows = Random(0).choose(kPhotosScored, findings.records.size());
  if (std::min<std::size_t>(rows.size(), real.rows()) < kFewestImages) return {};
  const data::ImageSet sample{data::select(findings.images, rows)};
  const Matrix embeddings = referee.backbone().embed(sample.images);
  Scores scores{cloud_scores(
      sample, [&](data::ImageView /*images*/) -> const Matrix& { return embeddings; },
      oracle::Cloud(real))};
  const Matrix distances = oracle::squared_distances(embeddings, real);
  Eigen::ArrayX2d nearness(rows.size(), 2);
  parallel_for(rows.size(), [&](std::size_t row) {
    Index nearest = 0;
    const float distance = std::sqrt(distances.row(static_cast<Index>(row)).minCoeff(&nearest));
    nearness.row(static_cast<Index>(row))
        << oracle::ssim(sample.images[row], referee.real().images[nearest]),
        distance > oracle::EmbeddingReferee::kRadius ? 0 : 1;
  });
  scores.ssim = nearness.col(0).mean();
  scores.copies = nearness.col(1).mean();
  scores.dimensions = real.cols();
  scores.features = referee.backbone().name();
  score_kinds(findings, scores);
  return scores;
}

}  // namespace faultline
