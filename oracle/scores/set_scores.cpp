#include "oracle/scores/set_scores.hpp"

#include <utility>

#include "core/parallel.hpp"
#include "data/sets.hpp"
#include "oracle/scores/distribution.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/ssim.hpp"

namespace faultline::oracle {
namespace {

std::optional<double> label_entropy(const std::vector<int>& labels) {
  if (labels.empty()) return {};
  std::vector<std::size_t> counts(std::ranges::max(labels) + 1);
  for (const int label : labels) ++counts[label];
  return shannon(counts);
}

/// Each image against its nearest training image, whose row is returned.
std::vector<std::size_t> add_copy_scores(ScoreFigures& figures, data::ImageView images,
                                         data::ImageView training, const Scorer& scorer) {
  const PixelDistance& pixel_distance = scorer.pixel_distance;
  std::vector<std::size_t> nearest = pixel_distance.nearest(images, training);
  Eigen::ArrayX2d scores(images.count(), 2);
  parallel_for(images.count(), [&](std::size_t i) {
    const data::ImageView other = training[nearest[i]];
    scores.row(static_cast<Index>(i)) << ssim(images[i], other),
        pixel_distance.between(images[i], other) <= pixel_distance.radius() ? 1 : 0;
  });
  figures.ssim = scores.col(0).mean();
  figures.copies = scores.col(1).mean();
  if (!scorer.copy_radius) return nearest;
  const Vector distances = kth_distances(scorer.features(images), scorer.features(training), 1);
  figures.copies = (distances.array() <= *scorer.copy_radius).cast<double>().mean();
  return nearest;
}

/// An image that is merely smooth is within the duplicate radius of many, whether seen or not.
double memorised_share(data::ImageView images, data::ImageView nearest_seen, data::ImageView unseen,
                       const PixelDistance& pixel_distance) {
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

ScoreFigures cloud_scores(const Matrix& features, const std::vector<int>& labels,
                          const Cloud& real) {
  const Cloud cloud(features);
  const auto [frechet, kid, precision, recall, density, coverage] = closeness(cloud, real);
  const Diversity spread = diversity(cloud.points);
  return {features.rows(),
          real.points.rows(),
          frechet,
          kid,
          precision,
          recall,
          density,
          coverage,
          spread.vendi,
          spread.geometric,
          label_entropy(labels)};
}

std::optional<Scores> Scorer::score(const data::ImageSet& set, RealImages real) const {
  const data::ImageSet& training = real.training;
  // Otherwise a set of flawless images would score badly only for its mix of classes.
  const data::ImageSet reference =
      with_class_shares(real.reference, set.labels, random.fork("shares"));
  if (set.count() < kFewestScored || std::min(reference.count(), training.count()) < kFewestScored)
    return {};
  std::optional<Cloud> cloud(features(reference.images));
  Scores scores{cloud_scores(features(set.images), set.labels, *cloud)};
  const std::vector<std::size_t> nearest =
      add_copy_scores(scores, set.images, training.images, *this);

  if (&real.reference != &training) {
    const data::ImageSet peers = with_class_shares(training, set.labels, random.fork("shares"));
    const data::ImageSet some = sample_of(peers.count() < kFewestScored ? training : peers,
                                          set.count(), random.fork("training"));
    scores.real = cloud_scores(features(some.images), some.labels, *cloud);
    add_copy_scores(*scores.real,
                    sample_of(reference, set.count(), random.fork("reference")).images,
                    training.images, *this);
    if (!copy_radius && scores.copies > scores.real->copies)
      scores.memorised = memorised_share(set.images, data::select(training.images, nearest),
                                         real.reference.images, pixel_distance);
  } else if (const std::size_t size = std::min(set.count(), reference.count() / 2);
             size >= kFewestScored) {
    const std::vector<std::size_t> order =
        random.fork("halves").choose(reference.count(), reference.count());
    const data::ImageSet part = reference.select(std::span(order).first(size));
    const data::Images rest = data::select(reference.images, std::span(order).subspan(size));
    cloud.reset();
    scores.real = cloud_scores(features(part.images), part.labels, Cloud(features(rest)));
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

void score_kinds(std::span<const data::Kind> kinds, Scores& scores, std::optional<int> label) {
  std::vector<std::size_t> counts;
  for (const data::Kind& kind : kinds) {
    if (!label || kind.label == *label) counts.push_back(kind.rows.size());
  }
  scores.shannon = shannon(counts);
  if (scores.real) scores.real->shannon.reset();
}

}  // namespace faultline::oracle
