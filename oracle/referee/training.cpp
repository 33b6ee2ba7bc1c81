#include "oracle/referee/training.hpp"

#include <cmath>

#include "oracle/graph/onnx_writer.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/training/fit.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::oracle {
namespace {

constexpr std::size_t kReferenceImages = 5000;
constexpr double kGuideShare = 0.35;
/// The shares of held-out images that each threshold turns away.
constexpr double kLeastConfident = 0.05;
constexpr double kMostRemote = 0.02;
constexpr double kMostRemoteInPixels = 0.01;
constexpr double kRoughest = 0.005;
constexpr float kRoughnessAllowance = 1.1F;
constexpr float kLowestConfidence = 0.9F;
constexpr float kHighestGuideMargin = 5;

Graph with_head(Layers& net, int features, int class_count) {
  const Value hidden = net.dense(features).top;
  net.relu().dense(class_count).output("logits");
  net.graph.add_output("features", hidden);
  return net.graph;
}

/// Small, because the search runs it on every image.
Graph make_guide(data::ImageShape shape, int class_count, const data::Random& random) {
  Layers net(planar_shape(shape), random);
  do {
    net.conv(16, 4, std::max(net.shape()[1], net.shape()[2]) > 16 ? 2 : 1).batch_norm().relu();
  } while (std::max(net.shape()[1], net.shape()[2]) > 16);
  net.conv(32, 3).max_pool().batch_norm().relu().conv(48, 3).max_pool().batch_norm().relu();
  return with_head(net, 64, class_count);
}

/// Wider and deeper than the guide.
Graph make_judge(data::ImageShape shape, int class_count, std::int64_t width,
                 const data::Random& random) {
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
Assessor calibrated(const Graph& graph, const data::ImageSet& held_out, const std::string& name) {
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

void learn_real_classes(Referee& referee, const data::ImageSet& train, int class_count,
                        data::Random random) {
  const std::size_t per_class = std::max<std::size_t>(20, kReferenceImages / class_count);
  for (const auto& rows : train.rows_by_class(class_count)) {
    Referee::RealClass& peers = referee.real.emplace_back();
    std::vector<std::size_t> chosen = random.choose(per_class, rows.size());
    if (chosen.empty()) continue;
    for (std::size_t& row : chosen) row = rows[row];
    const data::Images images = data::select(train.images, chosen);
    peers = {referee.judge.look(images).features,
             referee.likeness.sketches(referee.likeness.views(images))};
  }
}

float least_confidence(const Vector& on_real_images) {
  return std::clamp(quantile(on_real_images, kLeastConfident), kLowestConfidence, 0.999F);
}

void set_thresholds(Referee& referee, const data::ImageSet& held_out) {
  const std::vector<Verdict> first_look = referee.assess(held_out.images);
  const auto values_of = [&](auto measure) {
    Vector values(first_look.size());
    std::ranges::transform(first_look, values.begin(), measure);
    return values;
  };
  Calibration& calibration = referee.calibration;
  calibration.confidence = least_confidence(values_of(&Verdict::confidence));
  calibration.reach = {
      quantile(values_of([](const Verdict& v) { return v.remoteness.features; }), 1 - kMostRemote),
      quantile(values_of([](const Verdict& v) { return v.remoteness.pixels; }),
               1 - kMostRemoteInPixels)};
  const Matrix guided = referee.guide.look(held_out.images).log_probabilities;
  Vector leads(guided.rows());
  for (Index row = 0; row < leads.size(); ++row)
    leads[row] = margin(guided, row, top_class(guided, row));
  calibration.guide_margin = std::min(kHighestGuideMargin, quantile(leads, kLeastConfident));
  Vector roughnesses(held_out.count());
  for (Index row = 0; row < roughnesses.size(); ++row)
    roughnesses[row] = roughness(held_out.images[row]);
  calibration.most_roughness = kRoughnessAllowance * quantile(roughnesses, 1 - kRoughest);
  measure_acceptance(referee, held_out);
}

}  // namespace

void measure_acceptance(Referee& referee, const data::ImageSet& held_out) {
  Calibration& calibration = referee.calibration;
  const std::vector<Verdict> verdicts = referee.assess(held_out.images);
  double right = 0;
  double accepted = 0;
  double accepted_right = 0;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const double hit = verdicts[i].label == held_out.labels[i] ? 1 : 0;
    right += hit;
    accepted += verdicts[i].accepted() ? 1 : 0;
    accepted_right += verdicts[i].accepted() ? hit : 0;
  }
  calibration.images = static_cast<int>(verdicts.size());
  calibration.accuracy = right / calibration.images;
  calibration.accepted = accepted / calibration.images;
  calibration.accepted_accuracy = accepted_right / std::max(1.0, accepted);
}

void adopt_labeller(Referee& referee, std::shared_ptr<const Classifier> labeller,
                    const data::ImageSet& real) {
  referee.calibration.confidence =
      least_confidence(labeller->log_probabilities(real.images).rowwise().maxCoeff().array().exp());
  referee.labeller = std::move(labeller);
}

TrainedReferee train_referee(const data::HeldOutSplit& images, int class_count,
                             const RefereeOptions& options, const data::Random& random,
                             data::Monitor& monitor) {
  const data::ImageShape shape = images.train.images.shape;
  const auto train = [&](Graph graph, const std::string& name, double time_share) {
    FitOptions fit_options{.budget = options.budget,
                           .batch = 96,
                           .learning_rate = 5e-3,
                           .poses = {12, 0.12F, 0.08F},
                           .tones = true,
                           .reduced_precision = options.reduced_precision,
                           .stage = "referee's " + name,
                           .journal = options.journal.part(name)};
    if (fit_options.budget.seconds) *fit_options.budget.seconds *= time_share;
    return fit(std::move(graph), images.train, fit_options, random.fork(name), monitor);
  };
  const Fitted guide =
      train(make_guide(shape, class_count, random.fork("guide weights")), "guide", kGuideShare);
  const Fitted judge =
      train(make_judge(shape, class_count, options.judge_width, random.fork("judge weights")),
            "judge", 1 - kGuideShare);
  Referee referee{.judge = calibrated(judge.steps > 0 ? judge.graph : guide.graph, images.held_out,
                                      "the referee's judge"),
                  .guide = calibrated(guide.graph, images.held_out, "the referee's guide"),
                  .likeness = Likeness::learn(images.train.images, random.fork("likeness"))};
  learn_real_classes(referee, images.train, class_count, random.fork("references"));
  set_thresholds(referee, images.held_out);
  return {std::move(referee), guide.graph};
}

}  // namespace faultline::oracle
