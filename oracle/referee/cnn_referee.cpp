#include "oracle/referee/cnn_referee.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "oracle/models/own_network.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/scores/set_scores.hpp"

namespace faultline::oracle {
namespace {

constexpr std::size_t kRealBesideFindings = 1000;
constexpr std::size_t kTrainingBesideFindings = 10'000;

template <std::size_t K>
float kth_smallest_distance(const Matrix& cloud, const RowVector& point) {
  if (cloud.rows() == 0) return INFINITY;
  std::array<float, K> least{};
  least.fill(INFINITY);
  for (Index row = 0; row < cloud.rows(); ++row) {
    const float distance = (cloud.row(row) - point).squaredNorm();
    if (distance >= least.back()) continue;
    least.back() = distance;
    std::ranges::sort(least);
  }
  return std::sqrt(least[std::min<std::size_t>(K, cloud.rows()) - 1]);
}

/// The tests in the order of their cost: pixels, the judge, and the proxy classifier.
void assess_part(const CnnReferee& referee, data::ImageView images, bool whole,
                 std::span<Verdict> verdicts) {
  const PixelDistance& pixel_distance = referee.pixel_distance;
  const Calibration& calibration = referee.calibration;
  const Classifier* labeller = referee.labeller.get();
  const Matrix crops = pixel_distance.crops(images);
  const Matrix embeddings = pixel_distance.embeddings(crops);
  const Vector residuals = pixel_distance.residuals(crops, embeddings).cwiseSqrt();
  std::vector<std::size_t> rows;
  for (Index row = 0; row < crops.rows(); ++row) {
    verdicts[row].realistic = residuals[row] <= calibration.max_distance.pixels &&
                              roughness(images[row]) <= calibration.most_roughness;
    if (whole || verdicts[row].realistic) rows.push_back(row);
  }
  if (rows.empty()) return;

  const data::Images judged = data::select(images, rows);
  const RefereeNetwork::View seen = referee.judge.look(judged);
  const Matrix opinion =
      labeller != nullptr ? labeller->log_probabilities(judged) : seen.log_probabilities;
  const float least_confidence =
      1 / (1 + (1 / calibration.confidence - 1) * std::exp(-referee.strictness));
  std::vector<std::size_t> confident;
  for (Index i = 0; i < opinion.rows(); ++i) {
    const auto row = static_cast<Index>(rows[i]);
    Verdict& verdict = verdicts[row];
    verdict.label = top_class(opinion, i);
    verdict.confidence = std::exp(opinion(i, verdict.label));
    const CnnReferee::RealClass& peers = referee.real[verdict.label];
    verdict.knn_distance = {
        kth_smallest_distance<3>(peers.features, seen.features.row(i)),
        std::hypot(kth_smallest_distance<1>(peers.embeddings, embeddings.row(row)),
                   residuals[row])};
    verdict.realistic = verdict.realistic &&
                        verdict.knn_distance.features <= calibration.max_distance.features &&
                        verdict.knn_distance.pixels <= calibration.max_distance.pixels;
    if (verdict.confidence >= least_confidence && (whole || verdict.realistic))
      confident.push_back(i);
  }
  if (confident.empty()) return;

  const Matrix second_opinion =
      labeller != nullptr ? Matrix(opinion(confident, Eigen::all))
                          : referee.proxy.look(data::select(judged, confident)).log_probabilities;
  for (Index i = 0; i < second_opinion.rows(); ++i) {
    Verdict& verdict = verdicts[rows[confident[i]]];
    verdict.sure = margin(second_opinion, i, verdict.label) > referee.least_margin();
  }
}

}  // namespace

float roughness(data::ImageView image) {
  const auto [height, width, channels] = image.shape;
  const Index line = Index{width} * channels;
  const Eigen::ArrayXXi pixels =
      Eigen::Map<const Eigen::ArrayXX<std::uint8_t>>(image.pixels.data(), line, height).cast<int>();
  const auto steps = [](const auto& a, const auto& b) {
    return (a - b).abs().template cast<float>().sum();
  };
  return (steps(pixels.leftCols(height - 1), pixels.rightCols(height - 1)) +
          steps(pixels.topRows(line - channels), pixels.bottomRows(line - channels))) /
         (255.0F * static_cast<float>(pixels.size()));
}

RefereeNetwork::RefereeNetwork(std::string onnx, const std::string& name)
    : onnx_(std::move(onnx)), session_(open_own_network(onnx_, name)) {
  if (session_->output_names().size() != 2)
    throw InputError(name, "it lacks logits or features", kCopyAgain);
}

RefereeNetwork::View RefereeNetwork::look(data::ImageView images) const {
  std::vector<Matrix> outputs = session_->run(data::to_planar(images));
  return {std::move(outputs[0]), std::move(outputs[1])};
}

std::vector<Verdict> CnnReferee::assess(data::ImageView images, Depth depth) const {
  std::vector<Verdict> verdicts(images.count());
  parallel_chunks(images.count(), 64, [&](std::size_t first, std::size_t size) {
    assess_part(*this, images.slice(first, size), depth == Depth::whole,
                std::span(verdicts).subspan(first, size));
  });
  return verdicts;
}

data::ImageShape CnnReferee::shape() const {
  const Shape sides = judge.session().input_shape();
  return {static_cast<int>(sides[1]), static_cast<int>(sides[2]), static_cast<int>(sides[0])};
}

Matrix CnnReferee::features(data::ImageView images) const {
  return judge.look(data::converted(images, shape())).features;
}

Fingerprints CnnReferee::fingerprints(data::ImageView images) const {
  Matrix crops = pixel_distance.crops(images);
  Matrix embeddings = pixel_distance.embeddings(crops);
  return {std::move(crops), std::move(embeddings)};
}

std::optional<Scores> CnnReferee::score(const data::ImageSet& findings,
                                        const data::ImageSource& measuring,
                                        const data::ImageSource& training) const {
  const bool is_one_split = &measuring.listing() == &training.listing();
  const data::ImageSet known =
      training.some(is_one_split ? 2 * kRealBesideFindings : kTrainingBesideFindings);
  const data::ImageSet reference = measuring.some(kRealBesideFindings);
  const Scorer scorer{[&](data::ImageView images) { return features(images); }, pixel_distance,
                      Random(0)};
  std::optional<Scores> scores = scorer.score(findings, {is_one_split ? known : reference, known});
  if (scores) scores->features = "the referee's judge";
  return scores;
}

Vector CnnReferee::pixel_knn_distance(const Matrix& crops, const Matrix& embeddings,
                                      int label) const {
  return (kth_distances(embeddings, real.at(label).embeddings, 1).cwiseAbs2() +
          pixel_distance.residuals(crops, embeddings))
      .cwiseSqrt();
}

CnnReferee CnnReferee::load(const data::Hdf5Reader& file, data::ImageShape shape, int class_count) {
  const auto number = [&](const char* name) { return file.number("referee", name); };
  CnnReferee referee({read_network(file, "referee/judge"), file.name()},
                     {read_network(file, "referee/guide"), file.name()},
                     PixelDistance::load(file, shape));
  referee.calibration = {
      static_cast<float>(number("confidence")),
      {static_cast<float>(number("feature_reach")), static_cast<float>(number("pixel_reach"))},
      number("accuracy"),
      number("accepted"),
      number("accepted_accuracy"),
      static_cast<int>(number("held_out_images"))};
  if (file.attribute("referee", "guide_margin"))
    referee.calibration.proxy_margin = static_cast<float>(number("guide_margin"));
  if (file.attribute("referee", "most_roughness"))
    referee.calibration.most_roughness = static_cast<float>(number("most_roughness"));
  if (file.has("referee/seen")) {
    for (const double checksum : file.read("referee/seen").doubles())
      referee.seen.push_back(
          checksum >= 0 && checksum <= UINT32_MAX ? static_cast<std::uint32_t>(checksum) : 0);
  }
  const Matrix features = file.read_matrix("referee/real_features");
  const Matrix embeddings = file.read_matrix("referee/real_sketches");
  const std::vector<int> counts = file.read("referee/real_counts").integers();
  const auto require = [&](bool fits) {
    if (!fits)
      throw InputError(file.name(), "the parts of its referee do not fit together", kCopyAgain);
  };
  require(std::ssize(counts) == class_count && embeddings.rows() == features.rows() &&
          embeddings.cols() == referee.pixel_distance.embedding_size());
  const data::Images probe = data::Images::blank(shape, 1);
  for (const RefereeNetwork* network : {&referee.judge, &referee.proxy}) {
    require(network->session().input_shape() == Shape{shape.channels, shape.height, shape.width} &&
            network->look(probe).log_probabilities.cols() == class_count);
  }
  require(referee.judge.look(probe).features.cols() == features.cols());
  Index first = 0;
  for (const int count : counts) {
    require(count >= 0 && first + count <= features.rows());
    referee.real.push_back(
        {features.middleRows(first, count), embeddings.middleRows(first, count)});
    first += count;
  }
  return referee;
}

void CnnReferee::save(data::Hdf5Writer& file) const {
  write_network(file, "referee/judge", judge.onnx());
  write_network(file, "referee/guide", proxy.onnx());
  pixel_distance.save(file);
  file.set_attribute("referee", "confidence", calibration.confidence);
  file.set_attribute("referee", "guide_margin", calibration.proxy_margin);
  if (std::isfinite(calibration.most_roughness))
    file.set_attribute("referee", "most_roughness", double{calibration.most_roughness});
  file.set_attribute("referee", "feature_reach", calibration.max_distance.features);
  file.set_attribute("referee", "pixel_reach", calibration.max_distance.pixels);
  file.set_attribute("referee", "accuracy", calibration.accuracy);
  file.set_attribute("referee", "accepted", calibration.accepted);
  file.set_attribute("referee", "accepted_accuracy", calibration.accepted_accuracy);
  file.set_attribute("referee", "held_out_images", calibration.images);
  std::vector<int> counts;
  Matrix features;
  Matrix embeddings;
  for (const RealClass& peers : real) {
    counts.push_back(static_cast<int>(peers.features.rows()));
    append_rows(features, peers.features);
    append_rows(embeddings, peers.embeddings);
  }
  file.set_attribute("referee", "averaged", 1);
  if (!seen.empty()) file.write("referee/seen", seen);
  file.write("referee/real_counts", counts);
  file.write("referee/real_features", features);
  file.write("referee/real_sketches", embeddings);
}

}  // namespace faultline::oracle
