#include "gan/watch.hpp"

#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::gan {
namespace {

constexpr std::size_t kSamples = 600;
constexpr std::size_t kFewestPerClass = 4;

}  // namespace

bool Health::is_near(const Health& start) const {
  return label_kept >= start.label_kept - 0.05 && realistic >= 0.6 * start.realistic &&
         variety >= 0.7 * start.variety;
}

Health health_of(const Generator& generator, const oracle::Referee& referee, data::Random random) {
  const data::ImageSet samples =
      generator.sample(std::max(kSamples, kFewestPerClass * generator.classes().size()), random);
  const auto rows = samples.rows_by_class(static_cast<int>(referee.real.size()));
  Vector gaps(samples.count());
  Vector remoteness(samples.count());
  for (const int label : generator.classes()) {
    const Matrix views = referee.likeness.views(data::select(samples.images, rows[label]));
    const Matrix sketches = referee.likeness.sketches(views);
    gaps(rows[label]) = oracle::kth_distances(sketches, sketches, 2);
    remoteness(rows[label]) = referee.pixel_remoteness(views, sketches, label);
  }
  return {oracle::accuracy(referee.guide.look(samples.images).log_probabilities, samples.labels),
          (remoteness.array() <= referee.calibration.reach.pixels).cast<double>().mean(),
          oracle::quantile(gaps, 0.5)};
}

}  // namespace faultline::gan
