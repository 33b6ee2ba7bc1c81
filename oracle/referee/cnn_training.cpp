#include "oracle/referee/cnn_training.hpp"

#include <cmath>
#include <map>

#include "core/parallel.hpp"
#include "data/duplicates.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/training/fit.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::oracle {
namespace {

constexpr std::size_t kReferenceImages = 25'000;
/// Each stored reference is the average of at least so many different pictures.
constexpr std::size_t kAveraged = 10;
constexpr double kProxyShare = 0.35;
/// Of each batch, so that the judge learns to be unsure of blends and fragments.
constexpr double kBlendShare = 1.0 / 3;
/// The shares of held-out images that each threshold turns away.
constexpr double kLeastConfident = 0.05;
constexpr double kMostKnnDistance = 0.02;
constexpr double kMostPixelDistance = 0.01;
constexpr double kRoughest = 0.005;
constexpr float kRoughnessAllowance = 1.1F;
constexpr float kLowestConfidence = 0.9F;
constexpr float kHighestProxyMargin = 5;

Graph with_head(Layers& net, int features, int class_count) {
  const Value hidden = net.dense(features).top;
  net.relu().dense(class_count).output("logits");
  net.graph.add_output("features", hidden);
  return net.graph;
}

/// Small, because the search runs it on every image.
Graph make_proxy(data::ImageShape shape, int class_count, std::int64_t width,
                 const Random& random) {
  Layers net(planar_shape(shape), random);
  do {
    net.conv(width, 4, std::max(net.shape()[1], net.shape()[2]) > 16 ? 2 : 1).batch_norm().relu();
  } while (std::max(net.shape()[1], net.shape()[2]) > 16);
  net.conv(2 * width, 3)
      .max_pool()
      .batch_norm()
      .relu()
      .conv(3 * width, 3)
      .max_pool()
      .batch_norm()
      .relu();
  return with_head(net, 64, class_count);
}

/// Wider and deeper than the proxy classifier.
Graph make_judge(data::ImageShape shape, int class_count, std::int64_t width,
                 const Random& random) {
  Layers net(planar_shape(shape), random);
  const auto side = [&] { return std::max(net.shape()[1], net.shape()[2]); };
  net.conv(width, 5, side() > 16 ? 2 : 1).batch_norm().relu();
  while (side() > 16) net.conv(width, 3, 2).batch_norm().relu();
  net.conv(width, 3).max_pool().batch_norm().relu();
  net.conv(2 * width, 3).batch_norm().relu().conv(2 * width, 3).max_pool().batch_norm().relu();
  return with_head(net, 128, class_count);
}

/// The network with calibrated log-probabilities as its first output: its logits are scaled by the
/// temperature that fits the held-out labels best.
RefereeNetwork calibrated(const Graph& graph, const data::ImageSet& held_out,
                          const std::string& name) {
  const Matrix logits = Session(graph, name).run(data::to_planar(held_out.images))[0];
  float best_scale = 1;
  double best_loss = INFINITY;
  // Never sharpened much: a few held-out images that are all right would ask for certainty.
  for (int tenths = 3; tenths <= 12; ++tenths) {
    const float scale = static_cast<float>(tenths) / 10;
    const double loss = cross_entropy(log_softmax(logits * scale), held_out.labels);
    if (loss < best_loss) std::tie(best_scale, best_loss) = std::pair(scale, loss);
  }
  Graph scaled = graph;
  scaled.replace_output(
      0, "log_probabilities",
      scaled.apply(Op::log_softmax, scaled.affine(graph.outputs()[0].second, best_scale, 0)));
  return {to_onnx(scaled), name};
}

/// Parts the rows into groups of neighbours, and gives each group's mean.
Matrix averaged(Matrix points) {
  Matrix means(std::max<Index>(1, points.rows() / static_cast<Index>(kAveraged)), points.cols());
  Index left = points.rows();
  for (Index group = 0; group + 1 < means.rows(); ++group) {
    // Starting at the far end keeps rare styles together.
    const auto distances_from = [&](const RowVector& point) -> Vector {
      return (points.topRows(left).rowwise() - point).rowwise().squaredNorm();
    };
    Index farthest = 0;
    distances_from(points.topRows(left).colwise().mean()).maxCoeff(&farthest);
    std::vector<std::size_t> rows = least_rows(distances_from(points.row(farthest)), kAveraged);
    means.row(group) = points(rows, Eigen::all).colwise().mean();
    std::ranges::sort(rows, std::greater{});
    for (const std::size_t row : rows) points.row(static_cast<Index>(row)) = points.row(--left);
  }
  means.bottomRows(1) = points.topRows(left).colwise().mean();
  return means;
}

void learn_real_classes(CnnReferee& referee, const data::ImageSet& train, int class_count,
                        Random random) {
  const std::size_t per_class = std::max(5 * kAveraged, kReferenceImages / class_count);
  data::ImageSet some;
  for (const auto& rows : train.rows_by_class(class_count)) {
    std::vector<std::size_t> chosen = random.choose(per_class, rows.size());
    for (std::size_t& row : chosen) row = rows[row];
    data::append(some, train.select(chosen));
  }
  const auto members = some.rows_by_class(class_count);
  const data::DuplicateGroups groups = data::DuplicateGroups::of(some.images);
  const std::vector<std::size_t> pictures = groups.first_rows();
  referee.real.assign(class_count, {});
  parallel_for(class_count, [&](std::size_t label) {
    if (members[label].empty()) return;
    std::map<int, std::size_t> by_picture;
    for (const std::size_t row : members[label]) by_picture.emplace(groups.of_row[row], row);
    // A class of a few pictures is blended with others, which would else be all but stored.
    for (const std::size_t other :
         random.fork("blend", label).choose(2 * kAveraged, pictures.size())) {
      if (by_picture.size() < kAveraged) by_picture.emplace(other, pictures[other]);
    }
    data::Images images;
    for (const auto& [picture, row] : by_picture) images.append(some.images[row]);
    referee.real[label] = {
        averaged(referee.judge.look(images).features),
        averaged(referee.pixel_distance.embeddings(referee.pixel_distance.crops(images)))};
  });
}

float least_confidence(const Vector& on_real_images) {
  return std::clamp(quantile(on_real_images, kLeastConfident), kLowestConfidence, 0.999F);
}

/// Returns the judge's confidence in each image.
Vector set_distance_thresholds(CnnReferee& referee, const data::ImageSet& held_out) {
  const std::vector<Verdict> first_look = referee.assess(held_out.images);
  const auto values_of = [&](auto measure) {
    Vector values(first_look.size());
    std::ranges::transform(first_look, values.begin(), measure);
    return values;
  };
  referee.calibration.max_distance = {
      quantile(values_of([](const Verdict& v) { return v.knn_distance.features; }),
               1 - kMostKnnDistance),
      quantile(values_of([](const Verdict& v) { return v.knn_distance.pixels; }),
               1 - kMostPixelDistance)};
  return values_of(&Verdict::confidence);
}

FitOptions referee_fitting(const RefereeOptions& options, const std::string& name) {
  return {.budget = options.budget,
          .batch = 96,
          .learning_rate = 5e-3,
          .poses = {12, 0.12F, 0.08F},
          .tones = true,
          .reduced_precision = options.reduced_precision,
          .stage = name == "judge" ? "referee's judge" : "referee's proxy",
          .journal = options.journal.part(name)};
}

}  // namespace

RefereeNetwork train_judge(const data::ImageSet& images, int class_count,
                           const RefereeOptions& options, const Random& random, Monitor& monitor) {
  const Graph fresh = make_judge(images.images.shape, class_count, options.judge_width,
                                 random.fork("judge weights"));
  return {
      to_onnx(fit(fresh, images, referee_fitting(options, "judge"), random.fork("judge"), monitor)
                  .graph),
      "the referee's judge"};
}

void set_margin_and_roughness(CnnReferee& referee, const data::ImageSet& held_out) {
  Calibration& calibration = referee.calibration;
  const Matrix answers = referee.proxy.look(held_out.images).log_probabilities;
  Vector leads(answers.rows());
  for (Index row = 0; row < leads.size(); ++row)
    leads[row] = margin(answers, row, top_class(answers, row));
  calibration.proxy_margin = std::min(kHighestProxyMargin, quantile(leads, kLeastConfident));
  Vector roughnesses(held_out.count());
  for (Index row = 0; row < roughnesses.size(); ++row)
    roughnesses[row] = roughness(held_out.images[row]);
  calibration.most_roughness = kRoughnessAllowance * quantile(roughnesses, 1 - kRoughest);
}

void average_real_images(CnnReferee& referee, const data::HeldOutSplit& images) {
  learn_real_classes(referee, images.train, static_cast<int>(referee.real.size()), Random(0));
  set_distance_thresholds(referee, images.held_out);
}

void measure_acceptance(CnnReferee& referee, const data::ImageSet& held_out) {
  referee.calibration.measure(referee.assess(held_out.images), held_out.labels);
}

void adopt_labeller(CnnReferee& referee, std::shared_ptr<const Classifier> labeller,
                    const data::ImageSet& real) {
  referee.calibration.confidence =
      least_confidence(labeller->log_probabilities(real.images).rowwise().maxCoeff().array().exp());
  referee.labeller = std::move(labeller);
}

CnnReferee train_referee(const data::HeldOutSplit& images, int class_count,
                         const RefereeOptions& options, const Random& random, Monitor& monitor) {
  const data::ImageShape shape = images.train.images.shape;
  const auto train = [&](Graph graph, const std::string& name, double time_share, double blends) {
    FitOptions fit_options = referee_fitting(options, name);
    fit_options.blends = blends;
    if (fit_options.budget.seconds) *fit_options.budget.seconds *= time_share;
    return fit(std::move(graph), images.train, fit_options, random.fork(name), monitor);
  };
  const Fitted proxy = train(make_proxy(shape, class_count, std::max(16, options.judge_width / 2),
                                        random.fork("guide weights")),
                             "guide", kProxyShare, 0);
  const Fitted judge =
      train(make_judge(shape, class_count, options.judge_width, random.fork("judge weights")),
            "judge", 1 - kProxyShare, kBlendShare);
  CnnReferee referee(calibrated(judge.steps > 0 ? judge.graph : proxy.graph, images.held_out,
                                "the referee's judge"),
                     calibrated(proxy.graph, images.held_out, "the referee's proxy classifier"),
                     PixelDistance::learn(images.train.images, random.fork("likeness")));
  learn_real_classes(referee, images.train, class_count, random.fork("references"));
  referee.seen = data::checksums_of(images.train.images);
  referee.calibration.confidence =
      least_confidence(set_distance_thresholds(referee, images.held_out));
  set_margin_and_roughness(referee, images.held_out);
  measure_acceptance(referee, images.held_out);
  return referee;
}

}  // namespace faultline::oracle
