#include "gan/collapse_monitor.hpp"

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

Health health_of(const Generator& generator, const oracle::CnnReferee& referee, Random random) {
  const data::ImageSet samples =
      generator.sample(std::max(kSamples, kFewestPerClass * generator.classes().size()), random);
  const auto rows = samples.rows_by_class(static_cast<int>(referee.real.size()));
  Vector gaps(samples.count());
  Vector knn_distance(samples.count());
  for (const int label : generator.classes()) {
    const Matrix crops = referee.pixel_distance.crops(data::select(samples.images, rows[label]));
    const Matrix embeddings = referee.pixel_distance.embeddings(crops);
    gaps(rows[label]) = oracle::kth_distances(embeddings, embeddings, 2);
    knn_distance(rows[label]) = referee.pixel_knn_distance(crops, embeddings, label);
  }
  return {oracle::accuracy(referee.proxy.look(samples.images).log_probabilities, samples.labels),
          (knn_distance.array() <= referee.calibration.max_distance.pixels).cast<double>().mean(),
          oracle::quantile(gaps, 0.5)};
}

}  // namespace faultline::gan
