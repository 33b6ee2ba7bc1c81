#include "gan/quality.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "data/sets.hpp"
#include "oracle/scores/distribution.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::gan {
namespace {

constexpr int kEnoughImages = 200;
constexpr double kCollapsedVariety = 0.4;
constexpr double kCollapsedRecall = 0.1;
constexpr std::array kWiderSpreads{1.1F, 1.15F, 1.2F, 1.25F, 1.3F, 1.35F};
constexpr double kMostLabelsLostToSpread = 0.03;
constexpr std::size_t kSteadySamples = 3200;
constexpr std::size_t kMostDraws = 5;

Fidelity compare(const oracle::RefereeNetwork::View& seen, std::span<const int> labels,
                 const Matrix& real) {
  return {oracle::accuracy(seen.log_probabilities, labels),
          oracle::share_inside(seen.features, real), oracle::share_inside(real, seen.features)};
}

double neighbour_gap(const oracle::PixelDistance& pixel_distance, data::ImageView images) {
  const Matrix embeddings = pixel_distance.embeddings(pixel_distance.crops(images));
  return oracle::quantile(oracle::kth_distances(embeddings, embeddings, 2), 0.5);
}

}  // namespace

QualityMeter::QualityMeter(const oracle::CnnReferee& referee, const data::HeldOutSplit& images,
                           Random random)
    : referee_(referee),
      images_(images),
      random_(random),
      held_out_features_(referee.judge.look(images.held_out.images).features) {
  const data::ImageSet peers = data::sample_of(images.train, images.held_out.count(), random);
  const oracle::RefereeNetwork::View seen = referee.judge.look(peers.images);
  real_ = compare(seen, peers.labels, held_out_features_);
  real_frechet_ = oracle::frechet_distance(seen.features, held_out_features_);
}

data::ImageSet QualityMeter::samples_of(const Generator& generator, std::size_t draw) const {
  Random random = random_.fork("samples", draw);
  const std::vector<int>& labels = images_.held_out.labels;
  return generator.generate_set(sample_latents(std::ssize(labels), generator.latent_size(), random),
                                labels);
}

Fidelity QualityMeter::fidelity(const Generator& generator) const {
  const std::size_t draws = std::clamp<std::size_t>(
      kSteadySamples / std::max<std::size_t>(1, images_.held_out.count()), 1, kMostDraws);
  Fidelity mean;
  for (std::size_t draw = 0; draw < draws; ++draw) {
    const data::ImageSet samples = samples_of(generator, draw);
    const Fidelity one =
        compare(referee_.judge.look(samples.images), samples.labels, held_out_features_);
    for (const auto part : {&Fidelity::label_kept, &Fidelity::precision, &Fidelity::recall})
      mean.*part += one.*part / static_cast<double>(draws);
  }
  return mean;
}

QualityMeter::Check QualityMeter::check(const Generator& generator) const {
  const data::ImageSet samples = samples_of(generator);
  const oracle::RefereeNetwork::View seen = referee_.judge.look(samples.images);
  return {oracle::accuracy(seen.log_probabilities, samples.labels),
          oracle::frechet_distance(seen.features, held_out_features_)};
}

Quality QualityMeter::quality(const Generator& generator) const {
  const data::ImageSet samples = samples_of(generator);
  const oracle::RefereeNetwork::View seen = referee_.judge.look(samples.images);
  Quality quality{compare(seen, samples.labels, held_out_features_),
                  real_,
                  {},
                  oracle::frechet_distance(seen.features, held_out_features_),
                  real_frechet_};
  const int class_count = static_cast<int>(referee_.real.size());
  const auto held_out_rows = images_.held_out.rows_by_class(class_count);
  const auto sample_rows = samples.rows_by_class(class_count);
  const auto train_rows = images_.train.rows_by_class(class_count);
  for (const int label : generator.classes()) {
    const auto& rows = held_out_rows[label];
    const auto& generated = sample_rows[label];
    ClassQuality& entry = quality.classes.emplace_back(ClassQuality{
        .label = label, .training_images = static_cast<int>(train_rows[label].size())});
    if (rows.empty() || generated.empty()) continue;
    entry.samples = compare(
        {seen.log_probabilities(generated, Eigen::all), seen.features(generated, Eigen::all)},
        std::vector(generated.size(), label), held_out_features_(rows, Eigen::all));
    const double real_gap =
        neighbour_gap(referee_.pixel_distance, data::select(images_.held_out.images, rows));
    entry.variety = real_gap > 1e-3 ? neighbour_gap(referee_.pixel_distance,
                                                    data::select(samples.images, generated)) /
                                          real_gap
                                    : 1;
  }
  return quality;
}

float best_spread(const std::function<Fidelity(float spread)>& measure) {
  const auto f1_score = [](const Fidelity& of) {
    return 2 * of.precision * of.recall / std::max(1e-9, of.precision + of.recall);
  };
  const Fidelity narrowest = measure(kLeastSpread);
  float best = kLeastSpread;
  double best_score = f1_score(narrowest);
  for (const float spread : kWiderSpreads) {
    const Fidelity wider = measure(spread);
    if (wider.label_kept < narrowest.label_kept - kMostLabelsLostToSpread) break;
    if (f1_score(wider) > best_score)
      std::tie(best, best_score) = std::pair(spread, f1_score(wider));
  }
  return best;
}

bool is_collapsed(const ClassQuality& entry) {
  return entry.variety < kCollapsedVariety || entry.samples.recall < kCollapsedRecall;
}

bool is_scarce(const ClassQuality& entry) { return entry.training_images < kEnoughImages; }

bool looks_unreal(const Quality& quality) {
  return !quality.classes.empty() && quality.samples.precision < 0.6 * quality.real.precision;
}

bool is_weak(const oracle::Calibration& referee) {
  return referee.accepted < 0.5 || referee.accepted_accuracy < 0.95;
}

std::vector<std::string> quality_warnings(const Quality& quality,
                                          const oracle::Calibration& referee,
                                          const std::vector<std::string>& class_names) {
  std::vector<std::string> scarce;
  std::vector<std::string> collapsed;
  for (const ClassQuality& entry : quality.classes) {
    if (is_scarce(entry)) scarce.push_back(class_names.at(entry.label));
    if (is_collapsed(entry)) collapsed.push_back(class_names.at(entry.label));
  }
  std::vector<std::string> warnings;
  if (!scarce.empty()) {
    warnings.push_back(
        fmt::format("Too little data: fewer than {} training images of {}. The generator cannot be "
                    "shown to be fit there; add images if you can.",
                    kEnoughImages, listed_classes(scarce)));
  }
  if (!collapsed.empty()) {
    warnings.push_back(
        fmt::format("Collapse: the generator shows little of the real variety of {}, so a search "
                    "will miss faults there. Train for longer, or use --method anchored.",
                    listed_classes(collapsed)));
  }
  if (looks_unreal(quality)) {
    warnings.push_back(fmt::format(
        "Only {:.0f}% of the generator's samples look real to the referee, against {:.0f}% of "
        "real images. Train for longer, or use --method anchored.",
        100 * quality.samples.precision, 100 * quality.real.precision));
  }
  if (is_weak(referee)) {
    warnings.push_back(fmt::format(
        "Weak referee: it accepts {:.0f}% of held-out real images, and labels {:.0f}% of those "
        "rightly. Train for longer, and check the findings by eye.",
        100 * referee.accepted, 100 * referee.accepted_accuracy));
  }
  return warnings;
}

}  // namespace faultline::gan
